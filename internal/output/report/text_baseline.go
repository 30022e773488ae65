package report

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"kafkatap/internal/text"
)

// changes stands in for the diagnosis and the tables.
func (t *textWriter) changes() {
	b := t.Baseline
	when := ""
	if !b.First.IsZero() {
		when = ", " + b.First.Format(time.DateTime) + " UTC, " + text.Millis(b.DurationMillis)
	}
	t.prose("", "Baseline: ", plain, cmp.Or(text.Listed(b.Inputs, 3), "a report")+when)
	for _, note := range b.Notes {
		t.prose("", "Note: ", plain, note)
	}
	t.line()
	t.line(t.paint(bold, "CHANGES"))
	if len(b.Changes) == 0 {
		t.line("  None worth saying.")
	}
	for _, change := range b.Changes[:min(len(b.Changes), t.Rows)] {
		t.prose("  ", fmt.Sprintf("%-11s", spaced(change.Kind)), plain, strings.TrimPrefix(change.words(), change.Kind+" "))
		if change.Msg != "" {
			t.prose("  ", fmt.Sprintf("%-11s", ""), faint, change.Msg)
		}
	}
	if len(b.Changes) > t.Rows {
		t.line("  ", t.paint(faint, "… and "+number(len(b.Changes)-t.Rows)+" more: raise --rows, or use -o json"))
	}
}

func (c *Change) words() string {
	words := fmt.Sprintf("%s: %s was %s, now %s", c.Subject, c.What, c.Before, c.After)
	switch {
	case c.Kind == "client" && c.Before == "none":
		return c.Subject + " is new: " + c.After
	case c.Kind == "client":
		return c.Subject + " is gone: it had " + c.Before
	case c.Kind == "finding" && c.Before == "none":
		return c.Subject + ": " + c.What + " is new, at level " + c.After
	case c.Kind == "finding" && c.After == "none":
		return c.Subject + ": " + c.What + " is gone"
	case c.Factor > 1:
		return fmt.Sprintf("%s (%.1f times higher)", words, c.Factor)
	case c.Factor > 0:
		return fmt.Sprintf("%s (%.1f times lower)", words, 1/c.Factor)
	}
	return words
}
