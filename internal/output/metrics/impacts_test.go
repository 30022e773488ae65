package metrics

import (
	"fmt"
	"testing"

	"kafkatap/decode/event"
)

func impactEvent(id, clientID string, status event.Status, millis float64) *event.Event {
	e := &event.Event{Kind: event.Impact, Level: event.Warn}
	e.ImpactID = id
	e.FindingKind = event.ImpactWriteStall
	e.ClientID = clientID
	e.Topic = "orders"
	e.Status = status
	e.DurationMillis = event.Some(millis)
	return e
}

func TestAnImpactCountsOnceThroughItsUpdates(t *testing.T) {
	m := New(10)
	labels := []string{"kind=write_stall", "client_id=shop", "group=", "topic=orders"}
	m.Count(impactEvent("1", "shop", event.StatusOngoing, 5000))
	expect(t, m, 1, "impacts_ongoing", labels...)

	over := impactEvent("1", "shop", event.StatusResolved, 14_000)
	over.Topics = []string{"orders", "refunds"}
	m.Count(over)
	m.Count(over)
	expect(t, m, 0, "impacts_ongoing")
	expect(t, m, 1, "impacts_total", labels...)
	expect(t, m, 14, "impact_seconds_total", labels...)
}

func TestImpactsAndLagHaveBoundedLabels(t *testing.T) {
	m := New(3)
	const count = maxImpacts + 10
	var lags []Lag
	for i := range count {
		m.Count(impactEvent(fmt.Sprint(i), fmt.Sprint("client-", i), event.StatusResolved, 1000))
		lags = append(lags, Lag{Group: fmt.Sprint("group-\x00", i), Topic: "orders", Records: 1})
	}
	lags[count-1] = Lag{Group: "slow", Topic: "orders", Records: 1001}
	m.Lags = func() []Lag { return lags }
	for name, want := range map[string]float64{"impacts_total": count, "group_lag": count + 1000} {
		if total, series := sum(t, m, name); total != want || series != 4 {
			t.Errorf("%s is %v in %d series", name, total, series)
		}
	}
	expect(t, m, 1001, "group_lag", "group=slow", "topic=orders")
	if len(m.countedImpacts) > maxImpacts {
		t.Errorf("%d impacts are remembered", len(m.countedImpacts))
	}
}

func TestAReplacedFindingIsNoLongerOngoing(t *testing.T) {
	m := New(10)
	e := &event.Event{Kind: event.Finding, Level: event.Warn}
	e.FindingID = "general"
	e.Status = event.StatusOngoing
	m.Count(e)
	expect(t, m, 1, "findings_ongoing")

	e.ReplacedBy = "better"
	m.Count(e)
	m.Count(e)
	expect(t, m, 0, "findings_ongoing")
	expect(t, m, 1, "findings_total")
}
