package report

import (
	"cmp"
	"slices"

	"kafkatap/decode/event"
)

// impact keeps the last event of each impact.
func (c *Collector) impact(e *event.Event) {
	c.impacts.get(diagnosisKey{e.Tap, e.ImpactID}, e.Time.UnixMilli()).value = c.keep(e)
}

// buildImpacts puts those that are still going on first, and then the longest.
func (b *builder) buildImpacts() {
	b.Impacts = make([]*event.Event, len(b.impacts))
	for i, r := range b.impacts {
		b.Impacts[i] = b.completed(r.value)
	}
	slices.SortStableFunc(b.Impacts, func(x, y *event.Event) int {
		return cmp.Or(
			trueFirst(x.Status == event.StatusOngoing, y.Status == event.StatusOngoing),
			cmp.Compare(y.DurationMillis.Value, x.DurationMillis.Value),
			x.First.Compare(y.First),
		)
	})
}

// findingKey is how a finding is called, by itself and by its impacts.
func findingKey(e *event.Event) diagnosisKey { return diagnosisKey{e.Tap, e.FindingID} }

// explaining holds the findings that the impacts name.
func explaining(findings, impacts []*event.Event) map[*event.Event]bool {
	index := indexOf(findings)
	named := map[*event.Event]bool{}
	for _, impact := range impacts {
		named[index.find(impact, impact.FindingID)] = true
	}
	return named
}
