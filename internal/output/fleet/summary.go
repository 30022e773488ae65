package fleet

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"kafkatap/decode/event"
	"kafkatap/internal/analysis/identity"
	"kafkatap/internal/text"
)

// chooseLead picks the finding that tells the story: that of a tap that was
// sure of it, and saw it end.
func (i *incident) chooseLead() {
	worth := func(f *event.Event) (n int) {
		for _, holds := range []bool{f.FindingKind == i.kind(), f.Confidence == event.ConfidenceCertain, f.Status == event.StatusResolved} {
			n *= 2
			if holds {
				n++
			}
		}
		return n
	}
	i.lead = slices.MaxFunc(i.members, func(a, b *event.Event) int {
		return cmp.Or(cmp.Compare(worth(a), worth(b)), cmp.Compare(a.Level, b.Level), cmp.Compare(a.ImpactMillis.Value, b.ImpactMillis.Value))
	})
}

// cause returns the id of the finding that any of the taps blamed.
func (i *incident) cause(of map[reference]*incident) string {
	for _, member := range slices.Concat([]*event.Event{i.lead}, i.members) {
		cause := of[reference{member.Tap, member.CausedBy}]
		if member.CausedBy != "" && cause != nil && cause != i {
			return cause.lead.FindingID
		}
	}
	if of[reference{i.lead.Tap, i.lead.CausedBy}] == i {
		return ""
	}
	return i.lead.CausedBy
}

// summary is the lead's finding, with the taps, the time and the harm of all.
func (i *incident) summary(impacts []*event.Event) *event.Event {
	joined := i.lead.Clone()
	if len(i.members) == 1 {
		return joined
	}
	ended := 0
	for _, member := range i.members {
		widen(joined, member)
		joined.Hurt = append(joined.Hurt, member.Hurt...)
		joined.Topics = append(joined.Topics, member.Topics...)
		if member.Topic != "" && member.Topic != i.lead.Topic {
			joined.Topics = append(joined.Topics, member.Topic)
		}
		if member.ImpactMillis.Value > joined.ImpactMillis.Value {
			joined.ImpactMillis = member.ImpactMillis
		}
		if member.Status == event.StatusOngoing {
			joined.Status = event.StatusOngoing
		} else {
			ended++
		}
	}
	joined.Hurt = sortedSet(joined.Hurt)
	joined.Topics = sortedSet(joined.Topics)
	joined.Taps = sortedSet(joined.Taps)
	// The lead's last sentence names only those whom its own tap saw hurt.
	story, _, _ := strings.Cut(i.lead.Msg, " Hurt: ")
	joined.Msg = story + i.describeTaps(joined.Taps, ended) + describeHarm(impacts)
	return joined
}

// widen adds another tap's view to a finding or an impact.
func widen(joined, other *event.Event) {
	if other.Tap != "" {
		joined.Taps = append(joined.Taps, other.Tap)
	}
	joined.ClusterID = cmp.Or(joined.ClusterID, other.ClusterID)
	joined.Level = max(joined.Level, other.Level)
	if !other.First.IsZero() && (joined.First.IsZero() || other.First.Before(joined.First)) {
		joined.First = other.First
	}
	if other.Last.After(joined.Last) {
		joined.Last = other.Last
	}
	if other.Time.After(joined.Time) {
		joined.Time = other.Time
	}
}

func (i *incident) describeTaps(named []string, ended int) string {
	sentence := fmt.Sprintf(" That is the view from %s, one of %d taps that saw it", i.lead.Tap, len(named))
	if slices.ContainsFunc(i.members, func(f *event.Event) bool { return f.Tap == "" }) {
		sentence = fmt.Sprintf(" That is one of %d reports of it, and not all of their taps have a name", len(i.members))
	}
	if ended > 0 && ended < len(i.members) {
		sentence += "; some did not see it end"
	}
	return sentence + "."
}

// describeHarm counts the same client id behind two taps as two clients.
func describeHarm(impacts []*event.Event) string {
	if len(impacts) == 0 {
		return ""
	}
	type victim struct {
		tap string
		identity.Client
	}
	victims := map[victim]bool{}
	for _, impact := range impacts {
		victims[victim{impact.Tap, identity.ClientAt(impact.Client, impact.ClientID)}] = true
	}
	lost := func(e *event.Event) int64 {
		if e.FindingKind == event.ImpactWriteLost || e.FindingKind == event.ImpactRecordsSkipped {
			return e.Records.Value
		}
		return 0
	}
	worst := slices.MaxFunc(impacts, func(a, b *event.Event) int {
		return cmp.Or(cmp.Compare(lost(a), lost(b)), cmp.Compare(a.DurationMillis.Value, b.DurationMillis.Value))
	})
	return fmt.Sprintf(" It hurt %s. The worst case: %s", text.Counted(len(victims), "client"), worst.Msg)
}
