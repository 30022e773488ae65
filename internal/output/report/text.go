package report

import (
	"bufio"
	"cmp"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"kafkatap/decode/event"
	"kafkatap/internal/text"
)

// TextOptions say how text is laid out.
type TextOptions struct {
	// Rows is the most that a table shows; 0 is DefaultRows.
	Rows   int
	Colour bool
}

// DefaultRows keeps each table within a screen.
const DefaultRows = 30

const proseWidth = 100

// The colours, as a terminal knows them.
const (
	plain = ""
	bold  = "1"
	faint = "2"
	green = "32"
)

var levelColours = map[event.Level]string{event.Info: "1;36", event.Warn: "1;33", event.Error: "1;31"}

type textWriter struct {
	*Report
	TextOptions
	// out keeps its first error for Flush.
	out *bufio.Writer
}

// WriteText writes the report for a terminal.
func (r *Report) WriteText(w io.Writer, options TextOptions) error {
	options.Rows = cmp.Or(options.Rows, DefaultRows)
	t := textWriter{r, options, bufio.NewWriter(w)}
	t.summary()
	t.findings()
	for _, table := range []textTable{t.brokers(), t.topics(), t.partitions(), t.groups(), t.members(), t.offsets(), t.clients(), t.apis()} {
		t.table(table)
	}
	return t.out.Flush()
}

// paint is the one way for text to reach the output, so all of it is neutralised.
func (t *textWriter) paint(colour, words string) string {
	words = text.Safe(words)
	if t.Colour && colour != plain && words != "" {
		return "\x1b[" + colour + "m" + words + "\x1b[0m"
	}
	return words
}

func (t *textWriter) line(painted ...string) { fmt.Fprintln(t.out, strings.Join(painted, "")) }

// prose wraps text at spaces, under a label.
func (t *textWriter) prose(indent, label, colour, words string) {
	var line string
	for word := range strings.SplitSeq(words, " ") {
		if line != "" && utf8.RuneCountInString(indent+label+line+word) >= proseWidth {
			t.line(indent, t.paint(bold, label), t.paint(colour, strings.TrimSuffix(line, " ")))
			indent = indent + strings.Repeat(" ", len(label))
			label = ""
			line = ""
		}
		line += word + " "
	}
	t.line(indent, t.paint(bold, label), t.paint(colour, strings.TrimSuffix(line, " ")))
}

func (t *textWriter) summary() {
	s := &t.Summary
	title := cmp.Or(text.Listed(s.Inputs, 3), "Report")
	counts := []string{text.Counted(s.Connections, "connection"), text.Counted(s.Exchanges, "exchange"),
		text.Counted(s.RecordsWritten, "record") + " written", number(s.RecordsRead) + " read"}
	switch {
	case s.Source == Cluster:
		// The bootstrap address has no id if no broker advertises it.
		named := slices.DeleteFunc(slices.Clone(t.Brokers), func(b *Broker) bool { return !b.BrokerID.Known })
		counts = []string{text.Counted(len(named), "broker"), text.Counted(len(t.Topics), "topic"), text.Counted(len(t.Groups), "group")}
	case s.Source == Saved && s.Exchanges == 0:
		counts = []string{text.Counted(s.Events, "saved event")}
	case s.Packets > 0:
		counts = append([]string{text.Counted(s.Packets, "packet")}, counts...)
	}
	when := ""
	if !s.First.IsZero() {
		when = ", " + s.First.Format(time.DateTime) + " UTC"
		if s.Source != Cluster {
			when += ", " + text.Millis(s.DurationMillis)
		}
	}
	t.line(t.paint(bold, title), t.paint(plain, when))
	t.line(t.paint(plain, strings.Join(counts, ", ")))
	for _, note := range s.Notes {
		t.prose("", "Note: ", plain, note)
	}
}

func (t *textWriter) findings() {
	t.line()
	t.line(t.paint(bold, "FINDINGS"))
	switch {
	case len(t.Findings) > 0:
	case t.Summary.Source == Saved:
		t.line("  None is among these events.")
	case t.Summary.Exchanges == 0:
		t.line("  None, but no Kafka exchange was seen.")
	default:
		t.line("  ", t.paint(green, "None."))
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
	return "Cluster " + cmp.Or(f.ClusterID, "not known") + ", tap " + cmp.Or(f.Tap, "without a name")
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
	t.line(indent, t.paint(levelColours[f.Level], strings.ToUpper(f.Level.String())+" "+string(f.FindingKind)), "  ", t.paint(faint, strings.Join(facts, ", ")))
	indent += "  "
	t.prose(indent, "", plain, f.Msg)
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

func (t *textWriter) period(first, last time.Time) string {
	layout := time.TimeOnly
	if t.Summary.First.Format(time.DateOnly) != t.Summary.Last.Format(time.DateOnly) {
		layout = time.DateTime
	}
	if from, to := first.Format(layout), last.Format(layout); last.After(first) && from != to {
		return from + " to " + to
	}
	return "at " + first.Format(layout)
}

func (t *textWriter) cutNote(more int) {
	t.line("  ", t.paint(faint, "… and "+number(more)+" more: raise --rows, or use -o html or -o json"))
}

// textTable has a heading for each column. One that starts with > is for
// numbers. Columns without any value are left out.
type textTable struct {
	title    string
	headings []string
	rows     [][]string
	// total counts the rows that were not built too.
	total    int
	footnote string
}

func (t *textWriter) table(table textTable) {
	const widestCell = 72
	if len(table.rows) == 0 {
		return
	}
	widths := make([]int, len(table.headings))
	for _, cells := range table.rows {
		for i := range cells {
			cells[i] = text.Safe(clipTo(cells[i], widestCell))
			widths[i] = max(widths[i], utf8.RuneCountInString(cells[i]))
		}
	}
	layout := func(cells []string) string {
		var line strings.Builder
		for i, cell := range cells {
			heading, isNumber := strings.CutPrefix(table.headings[i], ">")
			switch width := max(widths[i], len(heading)); {
			case widths[i] == 0:
			case isNumber:
				fmt.Fprintf(&line, "  %*s", width, cmp.Or(strings.TrimPrefix(cell, ">"), "-"))
			default:
				fmt.Fprintf(&line, "  %-*s", width, cmp.Or(cell, "-"))
			}
		}
		return strings.TrimRight(line.String(), " ")
	}
	t.line()
	t.line(t.paint(bold, table.title))
	t.line(t.paint(faint, layout(table.headings)))
	for _, cells := range table.rows {
		t.line(t.paint(plain, layout(cells)))
	}
	if table.total > len(table.rows) {
		t.cutNote(table.total - len(table.rows))
	}
	if table.footnote != "" {
		t.prose("  ", "", faint, table.footnote)
	}
}
