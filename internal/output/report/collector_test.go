package report

import (
	"io"
	"math"
	"math/rand/v2"
	"slices"
	"sync"
	"testing"
	"time"

	"kafkatap/decode/event"
	"kafkatap/internal/testkit/replay"
)

func TestPercentilesAreCloseToTheTruth(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for _, count := range []int{1, 2, 10, 1000, 20_000} {
		var h histogram
		values := make([]float64, count)
		for i := range values {
			values[i] = math.Round(math.Exp(random.Float64()*20)) / 1000
			h.add(values[i])
		}
		slices.Sort(values)
		for _, percent := range []int{50, 90, 99, 100} {
			want := values[(count*percent+99)/100-1]
			if got := h.percentile(float64(percent)); math.Abs(got-want) > want*0.032 {
				t.Errorf("p%d of %d is %v, not %v", percent, count, got, want)
			}
		}
	}
}

func TestTheTimelineHoldsAnyTimesInAnyOrder(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	for _, reach := range []int64{5, 1e4, 1e7, 1e11, 6e13} {
		var line timeline
		times := make([]int64, 2000)
		for i := range times {
			times[i] = start.UnixMilli() + random.Int64N(reach*int64(i+1)/1000+1) - random.Int64N(reach*int64(i+1)/1000+1)
			line.at(times[i]).Exchanges++
		}
		for _, at := range times {
			line.intervals[(at-line.start)/line.width].Exchanges--
		}
		if len(line.intervals) > maxIntervals || slices.ContainsFunc(line.intervals, func(i Interval) bool { return i.Exchanges != 0 }) {
			t.Errorf("within %d ms: %d intervals, or a time in the wrong one", reach, len(line.intervals))
		}
	}
}

func TestAListenerWithoutAClusterIDJoinsItsBrokers(t *testing.T) {
	c := New(Options{})
	c.Event(&event.Event{Kind: event.BrokerState, Origin: event.Origin{ClusterID: "another", BrokerID: event.Some[int32](9)}})
	for _, e := range replay.Events(t, replay.File(t, "old-cluster")) {
		c.Event(e)
	}
	r := c.Snapshot()
	if len(r.Brokers) != 4 || slices.ContainsFunc(r.Topics, func(topic *Topic) bool { return topic.ClusterID == "" }) {
		t.Errorf("%d brokers, or a topic without a cluster", len(r.Brokers))
	}
}

// steadyTraffic is a recording's successful writes and reads.
func steadyTraffic(t testing.TB) []*event.Event {
	return slices.DeleteFunc(replay.Events(t, replay.File(t, "healthy")), func(e *event.Event) bool {
		return e.Kind != event.Exchange || e.API != "Produce" && e.API != "Fetch"
	})
}

func TestSteadyExchangesAllocateNothing(t *testing.T) {
	c, events := New(Options{}), steadyTraffic(t)
	feed := func() {
		for _, e := range events {
			c.Event(e)
		}
	}
	if n := testing.AllocsPerRun(3, feed); n > 0 || len(events) == 0 {
		t.Errorf("%v allocations for %d exchanges", n, len(events))
	}
}

func TestALongRunStopsGrowing(t *testing.T) {
	c, events := New(Options{}), replay.Events(t, replay.File(t, "rebalance"))
	for round := range 300 {
		for _, e := range events {
			if e.Kind != event.Exchange || round%50 == 0 {
				later := *e
				later.Time = e.Time.Add(time.Duration(round) * 24 * time.Hour)
				c.Event(&later)
			}
		}
	}
	r := c.Snapshot()
	if len(r.Timeline.Intervals) > maxIntervals || len(r.Events) != maxNotableEvents || c.history.bytes > historyBytes || len(c.unclaimed) > 0 || len(r.Summary.Notes) != 2 {
		t.Errorf("%d intervals, %d events, %d bytes of history, notes %q", len(r.Timeline.Intervals), len(r.Events), c.history.bytes, r.Summary.Notes)
	}
}

// TestSnapshotsWhileEventsFlow is for the race detector.
func TestSnapshotsWhileEventsFlow(t *testing.T) {
	c := New(Options{})
	var reading sync.WaitGroup
	for _, name := range []string{"rebalance", "broker-crash", "admin"} {
		for i, e := range replay.Events(t, replay.File(t, name)) {
			c.Event(e)
			if i%200 == 0 {
				reading.Go(func() {
					if err := c.Snapshot().WriteJSON(io.Discard); err != nil {
						t.Error(err)
					}
				})
			}
		}
	}
	reading.Wait()
}

func BenchmarkExchange(b *testing.B) {
	c, events := New(Options{}), steadyTraffic(b)
	b.ReportAllocs()
	for i := 0; b.Loop(); i++ {
		if i == len(events) {
			i = 0
		}
		c.Event(events[i])
	}
}

// BenchmarkPause is how long a snapshot of 100,000 partitions holds up events.
func BenchmarkPause(b *testing.B) {
	c := manyPartitions(100_000, Options{})
	for b.Loop() {
		c.copy(true)
	}
}
