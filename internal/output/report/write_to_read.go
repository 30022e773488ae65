package report

import (
	"cmp"
	"slices"

	"kafkatap/decode/event"
	"kafkatap/internal/analysis/journey"
)

// deliveryKey has a group. While that is not known, it has a reader and a topic instead.
type deliveryKey struct {
	groupKey
	reader journey.Reader
	topic  string
}

type deliveryFacts struct{ latency histogram }

func (c *Collector) delivered(d journey.Delivery) {
	if c.relevance == tooEarly || c.scope != nil && !c.scope.Concerns(deliveryEvent(d)) {
		return
	}
	key := deliveryKey{groupKey: groupKey{clip(d.ClusterID), clip(d.Group)}}
	if d.Group == "" {
		key.reader = d.Reader
		key.topic = d.Topic
	}
	c.deliveries.get(key, c.now).value.latency.addMany(event.Millis(d.Latency).Value, d.Records)
}

func deliveryEvent(d journey.Delivery) *event.Event {
	return &event.Event{Origin: event.Origin{ClientID: d.Reader.ID}, Subject: event.Subject{Topic: d.Topic, Group: d.Group}}
}

// copyDeliveries also names the groups that readers have shown since they fetched.
func (c *Collector) copyDeliveries() []row[deliveryKey, deliveryFacts] {
	rows := c.deliveries.copy()
	for i := range rows {
		key := &rows[i].key
		if key.name == "" {
			key.name = clip(c.meter.GroupOf(key.reader, key.topic))
		}
	}
	return rows
}

func (b *builder) buildWriteToRead() {
	named := map[string][]*Group{}
	for _, g := range b.Groups {
		named[g.Group] = append(named[g.Group], g)
	}
	sums := map[*Group]*histogram{}
	for i := range b.deliveries {
		r := &b.deliveries[i]
		groups := named[r.key.name]
		at := slices.IndexFunc(groups, func(g *Group) bool { return g.ClusterID == r.key.cluster || r.key.cluster == "" && len(groups) == 1 })
		if at < 0 {
			continue
		}
		if sums[groups[at]] == nil {
			sums[groups[at]] = &histogram{}
		}
		sums[groups[at]].merge(&r.value.latency)
	}
	for g, sum := range sums {
		g.WriteToRead = &WriteToRead{Records: sum.count, Latency: *sum.summary()}
	}
	if len(sums) > 0 && len(b.taps) > 1 {
		b.note("Where one tap saw a write and another its read, the write-to-read latency includes the difference between their clocks.")
	}
}

func (t *textWriter) writeToRead() textTable {
	groups := slices.DeleteFunc(slices.Clone(t.Groups), func(g *Group) bool { return g.WriteToRead == nil })
	return tabulate(t, "WRITE TO READ", "cluster|group|>records|>p50|>p99|>max", groups,
		func(x, y *Group) int { return cmp.Compare(y.WriteToRead.P99, x.WriteToRead.P99) },
		func(g *Group) []string {
			return append([]string{t.cluster(g.ClusterID), g.Group, number(g.WriteToRead.Records)}, g.WriteToRead.percentiles()...)
		})
}
