package journey

import (
	"cmp"
	"slices"

	"kafkatap/decode/event"
	"kafkatap/internal/bounded"
)

const maxGroupsOfPartition = 1_000

func (t *Tracer) fetched(e *event.Event) {
	p := t.partitionOf(e)
	j := t.journeyOfFetch(p, e)
	p.place(j, e.Offset.Value)
	p.number(j, sequenceOf(e))
	s := stepAt(event.StepFetched, e.Time, &e.Origin)
	s.Offset = e.Offset
	s.Aborted = e.Aborted
	switch {
	case e.ReplicaID.Known:
		s.Kind = event.StepReplicated
	case e.API == "ShareFetch" && t.hasExchange(e):
		s.Group = t.exchange.group
	default:
		s.Group = t.memberships.groupOf(readerOf(&e.Origin), cmp.Or(e.Topic, e.TopicID))
	}
	j.add(s)
	// The event is borrowed, so it is given back as it was.
	group := e.Group
	e.Group = s.Group
	t.consider(j, e)
	e.Group = group
	if e.Transactional && !j.ended {
		p.awaitMarker(j, e.ProducerID.Value)
	}
}

func (t *Tracer) journeyOfFetch(p *tracedPartition, e *event.Event) *journey {
	id := fingerprintOf(e)
	number := sequenceOf(e)
	j := cmp.Or(p.storedAt(e, id), p.numbered(id, number))
	if j == nil {
		j = p.alike(id, func(j *journey) bool { return j.latest.sequence == number && j.mayHaveAnotherCopy() })
	}
	if j == nil {
		j = t.begin(p, id)
	}
	return j
}

// mayHaveAnotherCopy is true while more sends may have been stored than copies are known.
func (j *journey) mayHaveAnotherCopy() bool {
	refused := 0
	for i := range j.steps {
		if !mayBeStored(j.steps[i].Error) {
			refused += int(max(j.steps[i].Count, 1))
		}
	}
	return j.attempts-refused > len(j.offsets)
}

// storedAt returns the journey at a record's offset. If that is another
// record's, the log was truncated, and it has lost its place.
func (p *tracedPartition) storedAt(e *event.Event, id fingerprint) *journey {
	j := p.byOffset[e.Offset.Value]
	if j == nil || j.content == id.content {
		return j
	}
	lost := stepAt(event.StepOverwritten, e.Time, &e.Origin)
	lost.Offset = e.Offset
	j.add(lost)
	delete(p.byOffset, e.Offset.Value)
	return nil
}

func (t *Tracer) offsetCommit(e *event.Event) {
	c := commit{partition: t.partitionOf(e), group: e.Group, offset: e.Offset.Value}
	switch e.API {
	case "OffsetCommit":
		c.apply(e)
	case "TxnOffsetCommit":
		t.transactionOf(e).offer(c)
	default:
		// The group was only told where it is.
		c.remember()
	}
}

// commit is a group's new offset in a partition.
type commit struct {
	partition *tracedPartition
	group     string
	offset    int64
}

func (c commit) remember() {
	bounded.Put(&c.partition.committed, maxGroupsOfPartition, c.group, c.offset)
}

// apply adds a step to the records that the commit moves past. e is the event by which it took effect.
func (c commit) apply(e *event.Event) {
	p := c.partition
	for _, offset := range p.offsetsBetween(p.committed[c.group], c.offset) {
		s := stepAt(event.StepCommitted, e.Time, &e.Origin)
		s.Group = c.group
		s.Offset = event.Some(offset)
		p.byOffset[offset].add(s)
	}
	c.remember()
}

// offsetsBetween walks the range or the index, whichever is shorter.
func (p *tracedPartition) offsetsBetween(first, end int64) (offsets []int64) {
	if end-first <= int64(len(p.byOffset)) {
		for offset := first; offset < end; offset++ {
			if p.byOffset[offset] != nil {
				offsets = append(offsets, offset)
			}
		}
		return offsets
	}
	for offset := range p.byOffset {
		if offset >= first && offset < end {
			offsets = append(offsets, offset)
		}
	}
	slices.Sort(offsets)
	return offsets
}
