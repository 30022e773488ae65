package store

import (
	"slices"
	"time"

	"kafkatap/decode/event"
	"kafkatap/internal/bounded"
	"kafkatap/internal/output/filter"
)

// maxVerdicts bounds what one term of an expression remembers.
const maxVerdicts = 100_000

// verdict is a condition's result for one event.
type verdict uint8

const (
	no verdict = iota
	yes
	// failed leaves the event out, whatever the rest of the expression says.
	failed
)

func verdictOf(holds bool) verdict {
	if holds {
		return yes
	}
	return no
}

// condition judges the event of a row, from the row alone where it can.
type condition func(r row) verdict

// candidate is the event that conditions are looking at.
type candidate struct {
	reader  *Reader
	segment *segment
	// event is nil until a condition needs it.
	event     *event.Event
	hasBodies bool
	// failure is the first that an expression gave, and readErr the file's.
	failure, readErr error
}

func (c *candidate) compile(term *filter.Term) condition {
	if term.Operator == filter.Leaf {
		return c.leaf(term)
	}
	left := c.compile(term.Left)
	if term.Operator == filter.Not {
		opposite := [...]verdict{no: yes, yes: no, failed: failed}
		return func(r row) verdict { return opposite[left(r)] }
	}
	right := c.compile(term.Right)
	undecided := verdictOf(term.Operator == filter.And)
	return func(r row) verdict {
		if first := left(r); first != undecided {
			return first
		}
		return right(r)
	}
}

func (c *candidate) leaf(term *filter.Term) condition {
	needsBodies := slices.Contains(term.Fields, "request") || slices.Contains(term.Fields, "response")
	byEvent := func(r row) verdict { return c.judge(r, term, needsBodies) }
	if !slices.ContainsFunc(term.Fields, func(name string) bool { return !slices.Contains(profileFields, name) }) {
		return remembering(byEvent, func(r row) uint64 { return r.long(profileAt) })
	}
	if len(term.Fields) > 1 {
		return byEvent
	}
	name := term.Fields[0]
	numbers, isColumn := columns[name]
	switch {
	case name == "client":
		return remembering(onClient(term, byEvent), func(r row) uint64 { return r.long(clientAt) })
	case name == "ts" && term.Instant != nil:
		return func(r row) verdict { return verdictOf(term.Instant(time.Unix(0, r.time()))) }
	case isColumn:
		return onColumn(numbers, term, byEvent)
	}
	return byEvent
}

// onClient spares reading an event for each of many short connections.
func onClient(term *filter.Term, byEvent condition) condition {
	var onlyClient event.Event
	return func(r row) verdict {
		client, isWhole := r.client()
		if !isWhole {
			return byEvent(r)
		}
		onlyClient.Client = client
		matches, err := term.Match(&onlyClient)
		if err != nil {
			return byEvent(r)
		}
		return verdictOf(matches)
	}
}

func onColumn(numbers column, term *filter.Term, byEvent condition) condition {
	byValue := remembering(byEvent, func(r row) uint64 { return uint64(r.short(numbers.at)) })
	return func(r row) verdict {
		switch value := r.short(numbers.at); {
		case value == tooLarge:
			return byEvent(r)
		case term.Number == nil:
			return byValue(r)
		default:
			return verdictOf(value != absent && term.Number(float64(value)/numbers.scale))
		}
	}
}

// remembering runs a condition once for all the rows that have the same key.
func remembering(inner condition, keyOf func(row) uint64) condition {
	var verdicts map[uint64]verdict
	return func(r row) verdict {
		key := keyOf(r)
		result, ok := verdicts[key]
		if !ok {
			result = inner(r)
			bounded.Put(&verdicts, maxVerdicts, key, result)
		}
		return result
	}
}

func (c *candidate) judge(r row, term *filter.Term, needsBodies bool) verdict {
	if c.event == nil {
		c.hasBodies = false
		c.event, c.readErr = c.reader.load(c.segment, r)
		if c.readErr != nil {
			return failed
		}
	}
	matches, err := c.match(term, needsBodies)
	if err != nil {
		if c.failure == nil {
			c.failure = err
		}
		return failed
	}
	return verdictOf(matches)
}

func (c *candidate) match(term *filter.Term, needsBodies bool) (bool, error) {
	if needsBodies && !c.hasBodies {
		if _, err := c.reader.Exchange(); err != nil {
			return false, err
		}
		c.hasBodies = true
	}
	return term.Match(c.event)
}
