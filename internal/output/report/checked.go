package report

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"kafkatap/decode/event"
	"kafkatap/internal/text"
)

// sides counts exchanges by which of their halves were seen.
type sides struct {
	both, requests, responses int64
	// joinedLate is true if the start of a connection was not seen.
	joinedLate bool
}

func (s *sides) count(e *event.Event) {
	switch e.Outcome {
	case event.OutcomeAnswered:
		s.both++
	case event.OutcomeUnanswered:
		s.requests++
	case event.OutcomeRequestMissed:
		s.responses++
	}
}

// buildChecked says what the input shows of the applications' progress, and
// what it cannot show. An empty list of impacts means no more than that.
func (b *builder) buildChecked() {
	c := &b.Summary.Checked
	var failing, behind, unconfirmed, notFetching, notCommitting []string
	var served []*progress
	for _, client := range b.Clients {
		if client.writing.failing || client.reading.failing {
			failing = append(failing, client.name())
		}
		if client.unconfirmed {
			unconfirmed = append(unconfirmed, client.name())
		}
		if client.heartbeats && !client.fetches {
			notFetching = append(notFetching, client.name())
		}
		if client.readsWithoutCommits() {
			notCommitting = append(notCommitting, client.name())
		}
		if client.writing.moved && !client.writing.failing {
			c.Writers++
			served = append(served, &client.writing)
		}
		switch {
		case client.reading.failing:
		case client.staysBehind():
			behind = append(behind, client.name())
		case client.reading.moved:
			c.Readers++
			served = append(served, &client.reading)
		case client.polls:
			c.IdleReaders++
		}
	}
	first, last := periodOf(served)
	c.DurationMillis = last - first
	if len(b.Impacts) == 0 {
		paused := slices.ContainsFunc(served, func(p *progress) bool { return !p.isSteady(first, last) })
		c.Verdict = b.verdict(paused || failing != nil || behind != nil || notFetching != nil || notCommitting != nil)
		b.uncheckedNames("The last write or read of %s failed. The input does not show what came of that.", failing)
		b.uncheckedNames("The last reads of %s brought nothing new, though the log was ahead.", behind)
		b.uncheckedNames("Heartbeats came from %s, but no fetch. That is also how a stuck consumer looks.", notFetching)
		b.uncheckedNames("Records went to %s, but no commit came. That is also how a stuck consumer looks.", notCommitting)
		b.uncheckedNames("Writes to %s went on after the last fetch. Unless a reader is out of sight, nobody has read them.", b.topicsLeftUnread())
	}
	b.uncheckedNames("No answer confirms the writes with acks=0 of %s.", unconfirmed)
	if len(b.Findings) == 0 {
		c.NoFindings = b.noFindings()
	}
	b.findBlindSpots()
}

func (b *builder) topicsLeftUnread() (names []string) {
	for _, t := range b.Topics {
		if t.use.isLeftUnread() {
			names = append(names, t.name())
		}
	}
	return names
}

// periodOf reaches from the first progress to the last.
func periodOf(served []*progress) (first, last int64) {
	for i, p := range served {
		if i == 0 || p.first < first {
			first = p.first
		}
		if i == 0 || p.last > last {
			last = p.last
		}
	}
	return first, last
}

func (b *builder) uncheckedNames(format string, names []string) {
	if names != nil {
		b.unchecked(format, text.Listed(sortedSet(names), 3))
	}
}

func (b *builder) noFindings() string {
	s := &b.Summary
	switch {
	case s.Source == Cluster:
		return "No problem shows in the answers that the cluster gave."
	case s.Scope != "":
		return "No finding is about what was asked for."
	case s.Source == Saved:
		return "No finding is among these saved events."
	case s.Exchanges > 0:
		return "No known problem shows in the " + text.Counted(s.Exchanges+s.ZooKeeperExchanges, "exchange") + " that could be read."
	case s.ZooKeeperExchanges > 0:
		return "No known problem shows in the " + text.Counted(s.ZooKeeperExchanges, "exchange") + " with ZooKeeper."
	case s.Encrypted > 0:
		return "No known problem shows from outside the TLS connections."
	}
	return "There was no Kafka exchange to diagnose."
}

// verdict claims steady progress only if nothing was uneven.
func (b *builder) verdict(uneven bool) string {
	s := &b.Summary
	var served []string
	if s.Checked.Writers > 0 {
		served = append(served, text.Counted(s.Checked.Writers, "writer"))
	}
	if s.Checked.Readers > 0 {
		served = append(served, text.Counted(s.Checked.Readers, "reader"))
	}
	who := strings.Join(served, " and ")
	length := text.Duration(time.Duration(s.Checked.DurationMillis) * time.Millisecond)
	idle := ""
	if s.Checked.IdleReaders > 0 {
		idle = " " + text.Counted(s.Checked.IdleReaders, "reader") + " asked for records, and got none."
	}
	switch {
	case s.Source == Cluster:
		return "Progress could not be checked: a cluster's answers do not show whether its clients are being served. That takes a capture or the proxy."
	case s.Source == Saved && served == nil:
		return "No impact is among these saved events, and they do not show that anyone made progress to the end."
	case s.Source == Saved:
		return fmt.Sprintf("No impact is among these saved events. They show progress by %s.", who)
	case s.Exchanges == 0 && s.Encrypted > 0:
		return "Progress could not be checked: all that may be Kafka is inside TLS."
	case s.Exchanges == 0 && s.Scope != "":
		return "Progress could not be checked: no Kafka exchange is about what was asked for."
	case s.Exchanges == 0:
		return "Progress could not be checked: no Kafka exchange was seen."
	case served == nil && uneven:
		return "No stall or loss was established, but no application was making progress at the end." + idle
	case served == nil:
		return "Progress could not be checked: no application was seen to write or read records." + idle
	case s.Checked.DurationMillis == 0:
		return fmt.Sprintf("No stall or loss was established. %s made progress once.%s", who, idle)
	case uneven || b.HasFinding(event.Warn):
		// A warning may be about harm that is too brief, or too odd, to be an impact.
		return fmt.Sprintf("No stall or loss was established. %s made progress at times within %s.%s", who, length, idle)
	}
	return fmt.Sprintf("%s kept making progress for %s.%s", who, length, idle)
}

func (b *builder) unchecked(format string, args ...any) {
	b.Summary.Checked.BlindSpots = append(b.Summary.Checked.BlindSpots, fmt.Sprintf(format, args...))
}

func (b *builder) findBlindSpots() {
	s := &b.Summary
	if s.Source == Cluster {
		return
	}
	if s.Source == Saved && len(b.Impacts) == 0 {
		b.unchecked("Saved events are not diagnosed again. They lack impacts if a filter left those out, or if the first release of kafkatap saved them.")
	}
	if b.sides.joinedLate && len(b.Impacts) == 0 {
		b.unchecked("The input begins while clients were connected. One that had died by then, or was already waiting for an answer, sends nothing and does not show.")
	}
	if s.Encrypted > 0 {
		b.unchecked("Errors and offsets cannot be seen in the %s without keys.", text.Counted(s.Encrypted, "TLS connection"))
	}
	if s.Gaps > 0 {
		b.unchecked("What happened in %s (%s) is not known.", text.Counted(s.Gaps, "gap"), size(s.GapBytes))
	}
	if s.Undecoded > 0 {
		b.unchecked("%s could not be decoded.", text.Counted(s.Undecoded, "frame"))
	}
	// A few of each come with the start and the end of any capture.
	if b.sides.requests > b.sides.both {
		b.unchecked("No response was seen to %s. Unless the brokers were silent, the input holds only the clients' side.", text.Counted(b.sides.requests, "request"))
	}
	if b.sides.responses > b.sides.both {
		b.unchecked("No request was seen for %s, which cannot be read alone: the input holds only the brokers' side.", text.Counted(b.sides.responses, "response"))
	}
}
