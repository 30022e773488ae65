package progress

import (
	"cmp"
	"slices"
	"time"

	"kafkatap/decode/event"
	"kafkatap/internal/analysis/state"
)

const (
	// foldGap is how soon after one harm the next must begin to be the same impact.
	foldGap = 2 * time.Second
	// mostDetailed is how many of an impact's harms give their signs.
	mostDetailed = 64
	// mostNamed is how many partitions and topics an impact lists.
	mostNamed = 64
)

// Impact is what one client suffered in one stretch of time, on any number of partitions.
type Impact struct {
	Kind   event.FindingKind
	Client *state.Client
	// Group is nil for a client that reads without one, and for a writer.
	Group *state.Group
	// Partitions are the first few, and PartitionCount counts them all.
	Partitions     []*state.Partition
	PartitionCount int
	Topics         []string
	First, Last    state.Instant
	// Records counts those lost, skipped or delivered again, or those that wait for a reader.
	Records int64
	// Over is true once it has ended, and Recovered if the client then got through.
	Over, Recovered bool
	// Inferred is true if no attempt was seen to fail.
	Inferred bool

	// live holds the harms that go on, and detailed the first few of all.
	live, detailed []*harm
	// These sum up the harms that have ended.
	endedLast, endedInOwnRight state.Instant
	endedRecords               int64
	gaveUp                     bool
}

type foldKey struct {
	kind  event.FindingKind
	class int16
	group *state.Group
}

// Length is how long it has lasted.
func (i *Impact) Length() time.Duration { return i.Last - i.First }

// IsLoss is true for an impact that is counted in records rather than time.
func (i *Impact) IsLoss() bool {
	return i.Kind == event.ImpactWriteLost || i.Kind == event.ImpactRecordsSkipped
}

func (i *Impact) add(h *harm) {
	h.impact = i
	i.Inferred = h.inferred && (i.Inferred || len(i.detailed) == 0)
	i.live = append(i.live, h)
	if len(i.detailed) < mostDetailed {
		i.detailed = append(i.detailed, h)
	}
	i.Group = cmp.Or(i.Group, h.group)
	i.First = min(i.First, h.since)
	i.Last = max(i.Last, h.until)
	i.Records += h.records
	p := h.partition
	// A topic that was known by its id and by its name has two entries.
	isSame := func(other *state.Partition) bool {
		return other == p || other.Index == p.Index && p.Topic.ID != "" && other.Topic.ID == p.Topic.ID
	}
	if p == nil || slices.ContainsFunc(i.Partitions, isSame) {
		return
	}
	i.PartitionCount++
	if len(i.Partitions) < mostNamed {
		i.Partitions = append(i.Partitions, p)
	}
	if topic := p.Topic.Label(); len(i.Topics) < mostNamed && !slices.Contains(i.Topics, topic) {
		i.Topics = append(i.Topics, topic)
	}
}

// lastInOwnRight leaves out the aftermath, or one slow answer after another would never end.
func (i *Impact) lastInOwnRight() state.Instant {
	last := i.endedInOwnRight
	for _, h := range i.live[max(len(i.live)-mostDetailed, 0):] {
		if h.inOwnRight() {
			last = max(last, h.until)
		}
	}
	return last
}

func (h *harm) inOwnRight() bool { return !h.aftermath || h.until-h.since >= h.threshold }

func (i *Impact) review(now state.Instant, ending bool) {
	i.live = slices.DeleteFunc(i.live, func(h *harm) bool {
		i.First = min(i.First, h.since)
		if h.ended {
			i.endedLast = max(i.endedLast, h.until)
			if h.inOwnRight() {
				i.endedInOwnRight = max(i.endedInOwnRight, h.until)
			}
			i.endedRecords += h.records
			i.gaveUp = i.gaveUp || !h.recovered
		}
		return h.ended
	})
	i.Last = i.endedLast
	i.Records = i.endedRecords
	for _, h := range i.live {
		i.Last = max(i.Last, h.until)
		i.Records += h.records
	}
	i.Over = len(i.live) == 0 && (ending || now-i.Last > foldGap+overdue)
	i.Recovered = i.Over && !i.gaveUp
}

// Signs lends the evidence, with the sign that covers the most time first.
func (i *Impact) Signs() []*Sign {
	if first := i.detailed[0].signs; len(i.detailed) == 1 && len(first) == 1 {
		return first
	}
	var signs []*Sign
	for _, h := range i.detailed {
		for _, sign := range h.signs {
			at := slices.IndexFunc(signs, sign.sameAs)
			switch {
			case at < 0:
				signs = append(signs, sign)
			case sign.Length > signs[at].Length:
				signs[at] = sign
			}
		}
	}
	slices.SortStableFunc(signs, func(a, b *Sign) int { return cmp.Compare(b.Length, a.Length) })
	return signs
}
