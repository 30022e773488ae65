package baseline

import (
	"maps"
	"slices"
	"strconv"

	"kafkatap/internal/output/report"
	"kafkatap/internal/text"
)

// flow is what was written to a topic, and read from it.
type flow struct{ written, read counted }

func flowsOf(r *report.Report) map[string]flow {
	flows := map[string]flow{}
	for _, t := range r.Topics {
		f := flows[t.Topic]
		f.written.amount += t.RecordsWritten
		f.read.amount += t.RecordsRead
		f.written.times += t.BatchesWritten
		flows[t.Topic] = f
	}
	for name, f := range flows {
		// Records come by the batch, so one more batch is no new rate. An earlier release did not count them.
		perBatch := int64(1)
		if f.written.times > 0 {
			perBatch = max(f.written.amount/f.written.times, 1)
		}
		f.written.times = f.written.amount / perBatch
		f.read.times = f.read.amount / perBatch
		flows[name] = f
	}
	return flows
}

func (c *comparison) topics() {
	before := flowsOf(c.before)
	after := flowsOf(c.after)
	all := maps.Clone(before)
	maps.Copy(all, after)
	delete(all, "")
	// Records under a bare topic id could be any topic's.
	var unnamed flow
	unnamed.written.amount = before[""].written.amount + after[""].written.amount
	unnamed.read.amount = before[""].read.amount + after[""].read.amount
	for name := range all {
		if unnamed.written.amount == 0 {
			c.records("topic "+name, "records written", before[name].written, after[name].written)
		}
		if unnamed.read.amount == 0 {
			c.records("topic "+name, "records read", before[name].read, after[name].read)
		}
	}
	if unnamed != (flow{}) {
		c.note("Some topics are known only by their ids, so not all rates of topics were compared. Give --metadata for their names.")
	}
}

func (c *comparison) records(subject, what string, before, after counted) {
	switch {
	case before.amount == 0 && isMissed(after.times, c.after, c.before), after.amount == 0 && isMissed(before.times, c.before, c.after):
		c.differs("topic", subject, what, text.Grouped(before.amount), text.Grouped(after.amount))
	case before.amount > 0 && after.amount > 0:
		// Both sides are counted in the larger of their batches, which is the careful choice.
		perBatch := max(before.amount/max(before.times, 1), after.amount/max(after.times, 1), 1)
		c.rate(subject, what, counted{before.amount, before.amount / perBatch}, counted{after.amount, after.amount / perBatch})
	}
}

func (c *comparison) groups() {
	before := map[string]*report.WriteToRead{}
	for _, g := range c.before.Groups {
		before[g.Group] = g.WriteToRead
	}
	for _, g := range c.after.Groups {
		if old := before[g.Group]; old != nil && g.WriteToRead != nil {
			c.latency("group "+g.Group, "write to read", &old.Latency, &g.WriteToRead.Latency, min(old.Records, g.WriteToRead.Records), leastDeliveryMillis)
		}
	}
}

func apisOf(r *report.Report) map[string]report.API {
	apis := map[string]report.API{}
	for _, api := range r.APIs {
		apis[api.API] = *api
	}
	return apis
}

// ratedAPIs are those whose rate says something that a topic's does not, and
// that are not sent only when a client starts.
var ratedAPIs = []string{"Metadata", "OffsetCommit", "ListOffsets"}

func (c *comparison) apis() {
	before := apisOf(c.before)
	after := apisOf(c.after)
	all := maps.Clone(before)
	maps.Copy(all, after)
	for name, api := range all {
		old := before[name]
		now := after[name]
		c.errors(name, &old, &now)
		if !api.Waits {
			c.latency(name, "latency", old.Latency, now.Latency, min(old.Count, now.Count), leastLatencyMillis)
		}
		// Clients send a few dozen of these when they start.
		if slices.Contains(ratedAPIs, name) && max(old.Count, now.Count) >= 10*leastCount {
			c.rate(name, "requests", counted{old.Count, old.Count}, counted{now.Count, now.Count})
		}
	}
}

func (c *comparison) errors(api string, before, after *report.API) {
	all := map[string]int64{}
	maps.Copy(all, before.ErrorCounts)
	maps.Copy(all, after.ErrorCounts)
	for name := range all {
		was := before.ErrorCounts[name]
		is := after.ErrorCounts[name]
		if was == 0 || is == 0 {
			c.differs("errors", api, name, errorWords(was, before.Count), errorWords(is, after.Count))
			continue
		}
		m := measure{kind: "errors", subject: api, what: name, before: float64(was) / float64(before.Count), after: float64(is) / float64(after.Count), format: percent}
		if m.factor() >= leastFactor && beyondChance(was, is, float64(before.Count), float64(after.Count)) {
			c.add(m)
		}
	}
}

func errorWords(errors, requests int64) string {
	if errors == 0 {
		return "none"
	}
	return text.Grouped(errors) + " of " + text.Grouped(requests)
}

func percent(share float64) string { return strconv.FormatFloat(100*share, 'g', 3, 64) + "%" }
