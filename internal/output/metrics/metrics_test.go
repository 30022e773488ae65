package metrics

import (
	"fmt"
	"math"
	"strings"
	"testing"

	"github.com/prometheus/client_golang/prometheus/testutil"

	"kafkatap/decode/event"
	"kafkatap/internal/analysis/diagnose"
	"kafkatap/internal/testkit/replay"
)

// sum adds up the series of a metric that have the given labels, as name=value.
func sum(t *testing.T, m *Metrics, name string, labels ...string) (total float64, series int) {
	t.Helper()
	families, err := m.Registry.Gather()
	if err != nil {
		t.Fatal(err)
	}
	for _, family := range families {
		for _, metric := range family.GetMetric() {
			matches := 0
			for _, pair := range metric.GetLabel() {
				for _, label := range labels {
					if label == pair.GetName()+"="+pair.GetValue() {
						matches++
					}
				}
			}
			if family.GetName() == prefix+name && matches == len(labels) {
				total, series = total+metric.GetCounter().GetValue()+metric.GetGauge().GetValue()+metric.GetHistogram().GetSampleSum(), series+1
			}
		}
	}
	return total, series
}

func expect(t *testing.T, m *Metrics, want float64, name string, labels ...string) {
	t.Helper()
	if got, _ := sum(t, m, name, labels...); math.Abs(got-want) > 1e-6 {
		t.Errorf("%s%q is %v, not %v", name, labels, got, want)
	}
}

func TestMetricsAgreeWithTheEventsOfRecordings(t *testing.T) {
	m, want := New(DefaultMaxLabelValues), map[string]float64{}
	for _, name := range []string{"leader-move", "misuse", "sasl", "advertised-localhost", "rejected"} {
		for _, e := range replay.Events(t, replay.File(t, name)) {
			m.Count(e)
			want["events_total"]++
			switch e.Kind {
			case event.Exchange:
				want["requests_total api="+e.API]++
				want["request_bytes_total"] += float64(e.RequestBytes)
				want["response_bytes_total"] += float64(e.ResponseBytes)
				want["request_duration_seconds"] += e.LatencyMillis.Value / 1000
				if e.API == "Produce" && e.Errors == nil && e.Outcome != "unanswered" {
					want["topic_records_total api=Produce"] += float64(e.Records.Value)
				}
			case event.LeaderError:
				want[fmt.Sprintf("errors_total error=%s topic=%s broker=%d", e.Error, e.Topic, e.BrokerID.Value)]++
			case event.Throttle:
				want["throttled_requests_total"]++
				want["throttle_seconds_total"] += float64(e.ThrottleMillis.Value) / 1000
			case event.ConnectionOpen:
				want["connections_opened_total"]++
				want["connections_closed_total"]++
			case event.ConnectionFailed:
				want["connection_failures_total reason="+e.Reason]++
			case event.Auth:
				want["logins_total mechanism="+e.Mechanism]++
			}
		}
	}
	for series, value := range want {
		words := strings.Fields(series)
		expect(t, m, value, words[0], words[1:]...)
	}
	expect(t, m, 0, "connections")
	if problems, err := testutil.GatherAndLint(m.Registry); err != nil || len(problems) > 0 {
		t.Error(problems, err)
	}
}

func exchange(api string, broker int32, topic string) *event.Event {
	return &event.Event{
		Kind: event.Exchange, Call: event.Call{API: api}, Origin: event.Origin{BrokerID: event.Some(broker)},
		Traffic: event.Traffic{Outcome: "answered", LatencyMillis: event.Some(2.0), Partitions: []event.PartitionData{{Topic: topic, Records: 3, Bytes: 100}}},
	}
}

func TestOverflowIsCountedAsOther(t *testing.T) {
	m := New(20)
	for i := range 2000 {
		m.Count(exchange(fmt.Sprint("API", i%19), int32(i%50), fmt.Sprint("topic-", i%100)))
	}
	expect(t, m, 6000, "topic_records_total")
	expect(t, m, 2000, "requests_total")
	expect(t, m, 0, "topic_records_total", "topic=topic-20")
	expect(t, m, 0, "requests_total", "broker=20")
	if _, series := sum(t, m, "requests_total"); series != 20*seriesPerValue+1 {
		t.Errorf("%d series", series)
	}
	if overflows, _ := sum(t, m, "label_overflows_total"); overflows == 0 {
		t.Error("no overflow was counted")
	}
}

func TestWireTextStaysText(t *testing.T) {
	m := New(DefaultMaxLabelValues)
	hostile := exchange("Produce", 1, "a\xff\x1b[2J\n\"}")
	hostile.Partitions[0].Records = -5
	m.Count(hostile)
	m.Count(exchange("Produce", 1, strings.Repeat("é", 1000)))
	expect(t, m, 100, "topic_bytes_total", `topic=a\xff\x1b[2J\n"}`)
	expect(t, m, 100, "topic_bytes_total", "topic="+strings.Repeat("é", 124)+`\xc3`)
}

func TestAFindingCountsOnceALevel(t *testing.T) {
	m := New(DefaultMaxLabelValues)
	tell := func(id, status string, level event.Level) {
		m.Count(&event.Event{Kind: event.Finding, Level: level, Diagnosis: event.Diagnosis{FindingID: id, FindingKind: "leader_move", Status: event.Status(status)}})
	}
	tell("1", "ongoing", event.Info)
	tell("1", "ongoing", event.Info)
	tell("1", "ongoing", event.Warn)
	tell("2", "resolved", event.Info)
	expect(t, m, 1, "findings_ongoing", "level=warn")
	tell("1", "resolved", event.Warn)
	expect(t, m, 0, "findings_ongoing")
	expect(t, m, 2, "findings_total", "level=info")
	expect(t, m, 1, "findings_total", "level=warn")
}

func TestABrokersCrashIsAFinding(t *testing.T) {
	m := New(DefaultMaxLabelValues)
	replay.Into(t, replay.File(t, "broker-crash"), diagnose.New(event.Func(m.Count), diagnose.Options{}))
	expect(t, m, 1, "findings_total", "kind=broker_down")
}

func TestSteadyExchangesDoNotAllocate(t *testing.T) {
	m := New(2)
	events := []*event.Event{exchange("Produce", 1, "orders"), exchange("Fetch", 1001, "payments"), exchange("Fetch", 1002, "past-the-cap")}
	if allocations := testing.AllocsPerRun(100, func() {
		for _, e := range events {
			m.Count(e)
		}
	}); allocations > 0 {
		t.Errorf("%v allocations", allocations)
	}
}

func BenchmarkExchange(b *testing.B) {
	m, e := New(DefaultMaxLabelValues), exchange("Produce", 1, "orders")
	for b.Loop() {
		m.Count(e)
	}
}
