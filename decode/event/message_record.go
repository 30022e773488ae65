package event

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"kafkatap/internal/text"
)

func (e *Event) recordMessage() string {
	place := e.PartitionName()
	if e.Offset.Known {
		place += " at offset " + strconv.FormatInt(e.Offset.Value, 10)
	}
	switch {
	case e.Direction == DirectionProduce:
		return e.writeMessage(place)
	case e.Control != "" && e.ProducerID.Known:
		place = "the " + string(e.Control) + " marker of producer " + strconv.FormatInt(e.ProducerID.Value, 10) + " in " + place
	case e.Control != "":
		place = "a " + string(e.Control) + " record of " + place
	case e.Aborted:
		place = "an aborted record of " + place
	}
	if e.BeforeFetchOffset {
		place += ", before the offset that it asked for"
	}
	return e.ClientName() + " fetched " + place
}

func (e *Event) writeMessage(place string) string {
	switch {
	case e.Error != "":
		return e.ClientName() + " was refused a record for " + place + ": " + e.Error
	case e.Offset.Known:
		return e.ClientName() + " produced to " + place
	}
	why := map[Outcome]string{OutcomeNoResponseExpected: "acks=0", OutcomeUnanswered: "no answer"}[e.Outcome]
	return e.ClientName() + " sent a record to " + place + " (" + cmp.Or(why, "offset unknown") + ")"
}

// traceMessage sums up a record's steps.
func (e *Event) traceMessage() string {
	place := e.PartitionName()
	if e.Offset.Known {
		place += " at offset " + strconv.FormatInt(e.Offset.Value, 10)
	}
	seen := map[StepKind]int64{}
	var readers, committers []string
	var refusal string
	duplicated := false
	for i := range e.Steps {
		step := &e.Steps[i]
		seen[step.Kind] += max(step.Count, 1)
		refusal = cmp.Or(step.Error, refusal)
		duplicated = duplicated || step.Duplicate
		name := cmp.Or(step.Group, step.ClientName())
		if step.Kind == StepFetched && !step.Aborted && !slices.Contains(readers, name) {
			readers = append(readers, name)
		}
		if step.Kind == StepCommitted && !slices.Contains(committers, name) {
			committers = append(committers, name)
		}
	}
	var parts []string
	add := func(applies bool, words string) {
		if applies {
			parts = append(parts, words)
		}
	}
	add(seen[StepSent] == 0, "no write seen")
	add(seen[StepSent] > 0 && seen[StepResent] == 0, "sent by "+e.ClientName())
	add(seen[StepResent] > 0, "sent "+text.Counted(seen[StepResent]+1, "time")+" by "+e.ClientName())
	add(seen[StepAcknowledged] == 0 && refusal != "", "refused with "+refusal)
	add(seen[StepAcknowledged] == 0 && refusal == "" && seen[StepUnanswered] > 0, "not answered")
	add(len(e.Steps) > 0 && e.Steps[0].Acks.Is(0), "with acks=0")
	add(duplicated, "stored more than once")
	add(seen[StepTransactionAborted] > 0, "aborted")
	add(seen[StepOverwritten] > 0, "overwritten")
	add(seen[StepFetched] == 0 && e.Offset.Known, "no fetch seen")
	add(len(readers) > 0, "fetched by "+text.Listed(readers, 3))
	add(seen[StepRefetched] > 0, "fetched again "+text.Counted(seen[StepRefetched], "time"))
	add(len(committers) > 0, "committed by "+text.Listed(committers, 3))
	return place + ": " + strings.Join(parts, "; ")
}
