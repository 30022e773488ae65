package report

import (
	"bufio"
	"cmp"
	"fmt"
	"io"
	"slices"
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
)

var levelColours = map[event.Level]string{event.Info: "1;36", event.Warn: "1;33", event.Error: "1;31"}

type textWriter struct {
	*Report
	TextOptions
	// out keeps its first error for Flush.
	out *bufio.Writer
	// numbers is how impacts refer to findings.
	numbers map[*event.Event]int
}

// WriteText writes the report for a terminal.
func (r *Report) WriteText(w io.Writer, options TextOptions) error {
	options.Rows = cmp.Or(options.Rows, DefaultRows)
	t := textWriter{Report: r, TextOptions: options, out: bufio.NewWriter(w), numbers: r.findingNumbers()}
	t.summary()
	if r.Baseline != nil {
		t.changes()
		return t.out.Flush()
	}
	t.impacts()
	t.findings()
	t.story()
	for _, table := range []textTable{
		t.brokers(), t.encrypted(), t.topics(), t.partitions(), t.groups(), t.members(), t.offsets(), t.writeToRead(),
		t.transactions(), t.sessions(), t.clients(), t.apis(),
	} {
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
			indent += strings.Repeat(" ", len(label))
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
	if s.Encrypted > 0 {
		counts[0] += " (" + number(s.Encrypted) + " in TLS without keys)"
	}
	if s.ZooKeeperExchanges > 0 {
		counts = append(counts, text.Counted(s.ZooKeeperExchanges, "ZooKeeper exchange"))
	}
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
	if s.Scope != "" {
		t.prose("", "Only: ", plain, s.Scope)
	}
	for _, note := range s.Notes {
		t.prose("", "Note: ", plain, note)
	}
}

// clock leaves out the date when all of the report is of that day.
func (t *textWriter) clock(at time.Time) string {
	day := at.Format(time.DateOnly)
	if day == t.Summary.First.Format(time.DateOnly) && day == t.Summary.Last.Format(time.DateOnly) {
		return at.Format(time.TimeOnly)
	}
	return at.Format(time.DateTime)
}

func (t *textWriter) period(first, last time.Time) string {
	if last.After(first) && t.clock(first) != t.clock(last) {
		return t.clock(first) + " to " + t.clock(last)
	}
	return "at " + t.clock(first)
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
	if len(table.rows) == 0 && table.footnote == "" {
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
			width := max(widths[i], len(heading))
			switch {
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
	if len(table.rows) > 0 {
		t.line(t.paint(faint, layout(table.headings)))
	}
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
