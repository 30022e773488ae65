package fleet

import (
	"cmp"
	"slices"

	"kafkatap/decode/event"
)

// incident is the findings of several taps on one thing.
type incident struct {
	span
	// members begins with the finding that the others were compared with.
	members []*event.Event
	// witnesses are the taps that have a finding of its own kind.
	witnesses map[string]bool
	lead      *event.Event
}

func (i *incident) kind() event.FindingKind { return i.members[0].FindingKind }

// group takes the outages first, so that their signs can join them.
func (f Fleet) group(findings []*event.Event) (all []*incident) {
	rank := func(e *event.Event) int {
		if at := slices.Index(outages, e.FindingKind); at >= 0 {
			return at
		}
		return len(outages)
	}
	ordered := slices.SortedStableFunc(slices.Values(findings), func(a, b *event.Event) int {
		return cmp.Or(cmp.Compare(rank(a), rank(b)), f.spanOf(a).first.Compare(f.spanOf(b).first))
	})
	bySubject := map[subject][]*incident{}
	var knownOutages []*incident
	for _, finding := range ordered {
		about := subjectOf(finding)
		i := f.nearest(knownOutages, finding, f.isPartOf)
		if i != nil {
			i.members = append(i.members, finding)
			continue
		}
		i = f.nearest(bySubject[about], finding, f.isAnotherViewOf)
		if i == nil {
			i = &incident{span: f.spanOf(finding), witnesses: map[string]bool{}}
			all = append(all, i)
			bySubject[about] = append(bySubject[about], i)
			if slices.Contains(outages, finding.FindingKind) {
				knownOutages = append(knownOutages, i)
			}
		}
		i.members = append(i.members, finding)
		i.witnesses[finding.Tap] = true
		i.span = i.with(f.spanOf(finding))
	}
	return all
}

// nearest returns the incident that fits a finding and began closest to it, or nil.
func (f Fleet) nearest(incidents []*incident, finding *event.Event, fits func(*event.Event, *incident) bool) (best *incident) {
	s := f.spanOf(finding)
	for _, i := range incidents {
		if (best == nil || s.distance(i.span) < s.distance(best.span)) && fits(finding, i) {
			best = i
		}
	}
	return best
}

// isAnotherViewOf never joins two findings of one tap, which knew them apart.
func (f Fleet) isAnotherViewOf(finding *event.Event, i *incident) bool {
	first := i.members[0]
	if !sameCluster(first, finding) || isAboutBroker(finding) && !sameBroker(first, finding) {
		return false
	}
	if i.witnesses[finding.Tap] {
		// These may be one tap's after all, so no skew is allowed.
		return finding.Tap == "" && f.SeveralUnnamed && i.overlaps(f.spanOf(finding), 0)
	}
	return i.overlaps(f.spanOf(finding), f.Skew)
}

// isPartOf reports whether an outage explains the finding of a tap that did not see it whole.
func (f Fleet) isPartOf(finding *event.Event, outage *incident) bool {
	first := outage.members[0]
	if outage.witnesses[finding.Tap] || finding.FindingKind == outage.kind() || !sameCluster(first, finding) {
		return false
	}
	began := f.spanOf(finding).first
	if finding.FindingKind == event.FindingReplicationWait {
		// Writes to the healthy brokers wait from the moment that a follower is lost.
		return began.Sub(outage.first).Abs() <= f.Skew
	}
	return isSignOfOutage(finding) && sameBroker(first, finding) && outage.overlaps(span{began, began}, f.Skew)
}
