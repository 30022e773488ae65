package event

import (
	"cmp"
	"strconv"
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
