package printer

import (
	"fmt"
	"strconv"
	"strings"

	"kafkatap/decode/event"
	"kafkatap/internal/text"
)

// steps adds a line for each step of a trace.
func (t *textEncoder) steps(e *event.Event) {
	for i := range e.Steps {
		step := &e.Steps[i]
		elapsed := ""
		if step.ElapsedMillis.Known {
			elapsed = "+" + text.Millis(step.ElapsedMillis.Value)
		}
		label, _, _ := strings.Cut(string(step.Kind), "_")
		t.add(fmt.Sprintf("%s%9s  %-12s  %s", indent, elapsed, label, stepWords(step)))
		t.whereabouts(&step.Origin)
		t.line = append(t.line, '\n')
	}
}

func stepWords(step *event.Step) string {
	offset := "offset " + strconv.FormatInt(step.Offset.Value, 10)
	after := text.Millis(step.AfterMillis.Value)
	who := step.ClientName()
	if step.Group != "" {
		who = "group " + step.Group + " (" + who + ")"
	}
	words := "by " + who
	switch step.Kind {
	case event.StepSent, event.StepResent:
		words += " to " + step.BrokerName()
	case event.StepAcknowledged:
		words = "by " + step.BrokerName() + " at " + offset
	case event.StepRefused:
		words = "by " + step.BrokerName() + " with " + step.Error
	case event.StepUnanswered:
		words = "by " + step.BrokerName()
	case event.StepFetched, event.StepRefetched, event.StepReplicated:
		words += " from " + step.BrokerName()
	case event.StepOverwritten:
		words = "at " + step.BrokerName() + ", which has another record at " + offset
	case event.StepTransactionCommitted, event.StepTransactionAborted:
		if step.Offset.Known {
			words = "by the marker at " + offset + ", which " + who + " fetched"
		}
		words = strings.TrimPrefix(string(step.Kind), "transaction_") + " " + words
	}
	add := func(applies bool, more string) {
		if applies {
			words += ", " + more
		}
	}
	add(step.Acks.Is(0), "with acks=0")
	add(step.AfterMillis.Known && step.Kind != event.StepCommitted, "after "+after)
	add(step.AfterMillis.Known && step.Kind == event.StepCommitted, after+" after its fetch")
	add(step.Duplicate, "as a duplicate")
	add(step.Duplicate && step.Kind != event.StepAcknowledged, "at "+offset)
	add(step.Aborted, "which drops it as aborted")
	add(step.Count > 1 && !step.Last.IsZero(), text.Counted(step.Count, "time")+" in "+text.Duration(step.Last.Sub(step.Time)))
	return words
}
