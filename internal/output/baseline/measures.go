package baseline

import (
	"fmt"
	"math"

	"kafkatap/internal/output/report"
	"kafkatap/internal/text"
)

const (
	// leastFactor is the smallest change of a measure that is told of. Starts
	// and ends weigh less in inputs of longMillis, so leastLongFactor will do for their rates.
	leastFactor     = 2
	leastLongFactor = 1.5
	longMillis      = 60_000
	shortestMillis  = 2_000
	// leastDeviations is how far beyond chance the difference of two counts must be.
	leastDeviations = 4
	// leastCount is how often something must happen, or be due, for its absence to mean anything.
	leastCount = 10
	// Smaller differences in latency are noise. A consumer's own pace adds to that of a delivery.
	leastLatencyMillis  = 5
	leastDeliveryMillis = 50
)

// measure is a figure on both sides, in words and as a number.
type measure struct {
	kind, subject, what string
	before, after       float64
	format              func(float64) string
}

// factor is at least 1.
func (m measure) factor() float64 { return max(m.before/m.after, m.after/m.before) }

func (c *comparison) add(m measure) {
	found := report.Change{Kind: m.kind, Subject: m.subject, What: m.what, Before: m.format(m.before), After: m.format(m.after)}
	if m.before > 0 && m.after > 0 {
		found.Factor = m.after / m.before
	}
	c.changes = append(c.changes, change{Change: found, rank: measured, size: m.factor()})
}

// counted is an amount, and how many separate times it grew.
type counted struct{ amount, times int64 }

// rate compares amounts per second.
func (c *comparison) rate(subject, what string, before, after counted) {
	beforeMillis := c.before.Summary.DurationMillis
	afterMillis := c.after.Summary.DurationMillis
	shorter := min(beforeMillis, afterMillis)
	if shorter < shortestMillis || !beyondChance(before.times, after.times, beforeMillis, afterMillis) {
		return
	}
	m := measure{
		kind: "rate", subject: subject, what: what, format: perSecond,
		before: 1000 * float64(before.amount) / beforeMillis, after: 1000 * float64(after.amount) / afterMillis,
	}
	if m.factor() >= leastFactor || shorter >= longMillis && m.factor() >= leastLongFactor {
		c.add(m)
	}
}

// beyondChance reports whether two counts are too far from the ratio of their
// opportunities, such as seconds or requests, to come from one rate.
func beyondChance(before, after int64, beforeChances, afterChances float64) bool {
	share := beforeChances / (beforeChances + afterChances)
	total := float64(before + after)
	return total >= 2*leastCount && math.Abs(float64(before)-total*share) >= leastDeviations*math.Sqrt(total*share*(1-share))
}

// isMissed reports whether what happened so often in one input was due in the other too.
func isMissed(times int64, in, from *report.Report) bool {
	return times >= leastCount && float64(times)*from.Summary.DurationMillis >= leastCount*in.Summary.DurationMillis
}

// percentiles need more samples, and a wider margin, the further out they are.
var percentiles = []struct {
	name                string
	samples             int64
	factor, leastMillis float64
	of                  func(*report.Latency) float64
}{
	{"p50", 30, leastFactor, 0, func(l *report.Latency) float64 { return l.P50 }},
	{"p90", 100, 4, 50, func(l *report.Latency) float64 { return l.P90 }},
	{"p99", 1000, 5, 200, func(l *report.Latency) float64 { return l.P99 }},
}

// latency tells of the percentile that moved most. samples is the lower of the two counts.
func (c *comparison) latency(subject, what string, before, after *report.Latency, samples int64, leastMillis float64) {
	if before == nil || after == nil {
		return
	}
	var largest *measure
	for _, p := range percentiles {
		m := measure{kind: "latency", subject: subject, what: what + " " + p.name, before: p.of(before), after: p.of(after), format: text.Millis}
		moved := samples >= p.samples && m.factor() >= p.factor && math.Abs(m.after-m.before) >= max(leastMillis, p.leastMillis)
		if moved && (largest == nil || m.factor() > largest.factor()) {
			largest = &m
		}
	}
	if largest != nil {
		c.add(*largest)
	}
}

func perSecond(n float64) string { return figure(n) + "/s" }

func figure(n float64) string {
	if n >= 100 {
		return text.Grouped(int64(math.Round(n)))
	}
	return fmt.Sprintf("%.3g", n)
}
