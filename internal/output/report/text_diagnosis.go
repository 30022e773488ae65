package report

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"

	"kafkatap/decode/event"
	"kafkatap/internal/text"
)

// findingNumbers numbers the findings that impacts refer to, in reading order.
func (r *Report) findingNumbers() map[*event.Event]int {
	referred := explaining(r.Findings, r.Impacts)
	numbers := map[*event.Event]int{}
	for _, f := range r.Findings {
		if referred[f] {
			numbers[f] = len(numbers) + 1
		}
	}
	return numbers
}

func (t *textWriter) impacts() {
	t.line()
	t.line(t.paint(bold, "IMPACTS"))
	findings := indexOf(t.Findings)
	for i, impact := range t.Impacts {
		if i == t.Rows {
			t.cutNote(len(t.Impacts) - i)
			break
		}
		t.impact(impact, findings.find(impact, impact.FindingID))
	}
	checked := &t.Summary.Checked
	if checked.Verdict != "" {
		t.prose("  ", "", plain, checked.Verdict)
	}
	for _, blindSpot := range checked.BlindSpots {
		t.prose("  ", "Not checked: ", plain, blindSpot)
	}
}

func (t *textWriter) impact(e, finding *event.Event) {
	var facts []string
	if len(e.Taps) > 1 {
		facts = append(facts, "taps "+text.Listed(e.Taps, 3))
	} else if len(t.Summary.Taps) > 1 && e.Tap != "" {
		facts = append(facts, "tap "+e.Tap)
	}
	if !e.First.IsZero() {
		facts = append(facts, t.period(e.First, e.Last))
	}
	if e.Status != "" {
		facts = append(facts, string(e.Status))
	}
	if number := t.numbers[finding]; number > 0 {
		facts = append(facts, fmt.Sprintf("see finding %d (%s)", number, finding.FindingKind))
	}
	t.line("  ", t.paint(levelColours[e.Level], string(e.FindingKind)), "  ", t.paint(faint, strings.Join(facts, ", ")))
	t.prose("    ", "", plain, e.Msg)
}

func (t *textWriter) findings() {
	t.line()
	t.line(t.paint(bold, "FINDINGS"))
	if len(t.Findings) == 0 {
		t.prose("  ", "", plain, t.Summary.Checked.NoFindings)
	}
	causes := causesOf(t.Findings)
	origin := ""
	for i, f := range t.Findings {
		if i > 0 {
			t.line()
		}
		if i == t.Rows {
			t.cutNote(len(t.Findings) - i)
			return
		}
		indent := "  "
		cause := causes[f]
		if cause != nil {
			indent = "      "
		} else if from := originOf(f); t.Summary.Source == Saved && from != origin {
			origin = from
			t.line("  ", t.paint(bold, from))
		}
		t.finding(indent, f, cause)
	}
}

func originOf(f *event.Event) string {
	cluster := "Cluster " + cmp.Or(f.ClusterID, "not known")
	if len(f.Taps) > 1 {
		return cluster + ", several taps"
	}
	return cluster + ", tap " + cmp.Or(f.Tap, "without a name")
}

func (t *textWriter) finding(indent string, f, cause *event.Event) {
	var facts []string
	if cause != nil {
		facts = append(facts, "caused by "+string(cause.FindingKind))
	}
	if f.Confidence != "certain" && f.Confidence != "" {
		facts = append(facts, string(f.Confidence))
	}
	if !f.First.IsZero() && t.Summary.Source != Cluster {
		facts = append(facts, t.period(f.First, f.Last))
	}
	if f.Status != "" {
		facts = append(facts, string(f.Status))
	}
	if number := t.numbers[f]; number > 0 {
		facts = append([]string{"finding " + strconv.Itoa(number)}, facts...)
	}
	t.line(indent, t.paint(levelColours[f.Level], strings.ToUpper(f.Level.String())+" "+string(f.FindingKind)), "  ", t.paint(faint, strings.Join(facts, ", ")))
	indent += "  "
	t.prose(indent, "", plain, f.Msg)
	most := 10
	if len(f.Taps) > 1 {
		most = max(most, t.Rows)
		t.prose(indent, "Taps: ", plain, text.Listed(f.Taps, most))
	}
	if len(f.Hurt) > 0 {
		t.prose(indent, "Hurt: ", plain, text.Listed(f.Hurt, most))
	}
	if f.Advice != "" {
		t.prose(indent, "Advice: ", plain, f.Advice)
	}
	var packets []string
	for _, packet := range f.Evidence {
		packets = append(packets, strconv.FormatUint(packet, 10))
	}
	if packets != nil {
		line := "Packets: " + text.Listed(packets, 10)
		if f.File != "" {
			line += " of " + f.File
		}
		t.prose(indent, "", faint, line)
	}
}
