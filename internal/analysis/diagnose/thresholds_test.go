package diagnose_test

import (
	"slices"
	"testing"
	"time"

	"kafkatap/decode/event"
	"kafkatap/internal/analysis/diagnose"
)

// script plays made-up events, by default of one client on one connection.
type script struct {
	to  event.Consumer
	now time.Time
}

var start = time.Unix(1_800_000_000, 0)

func (s *script) wait(ms int) {
	for ; ms > 0; ms -= 250 {
		s.now = s.now.Add(time.Duration(min(ms, 250)) * time.Millisecond)
		s.to.Tick(s.now)
	}
}

type edit = func(*event.Event)

func (s *script) event(kind event.Kind, edits ...edit) *event.Event {
	e := &event.Event{Time: s.now, Kind: kind, Origin: event.Origin{Conn: 1, Client: "10.0.0.9:5000", Broker: "10.0.0.1:9092", BrokerID: event.Some[int32](1), ClientID: "app"}}
	e.Topic, e.Group, e.APIVersion = "t", "g", event.Some[int16](9)
	for _, change := range edits {
		change(e)
	}
	return e
}

func (s *script) send(kind event.Kind, edits ...edit) { s.to.Event(s.event(kind, edits...)) }

func answered(key int16, ms int) edit {
	return func(e *event.Event) {
		e.APIKey, e.Outcome, e.LatencyMillis, e.Records, e.Topics = event.Some(key), "answered", event.Some(float64(ms)), event.Some[int64](1), []string{"t"}
	}
}

func failed(key int16, code int) edit {
	return func(e *event.Event) { e.APIKey, e.ErrorCode = event.Some(key), event.Some(int16(code)) }
}

func partition(code, offset int) edit {
	return func(e *event.Event) {
		e.Partitions = []event.PartitionData{{Topic: "t", Records: 1, Offset: event.Some(int64(offset)), ErrorCode: int16(code)}}
		if code != 0 {
			e.Errors = []string{"an error"}
		}
	}
}

func onConn(id int) edit { return func(e *event.Event) { e.Conn = uint64(id) } }

func closedBy(who string, waiting int) edit {
	return func(e *event.Event) { e.ClosedBy, e.Unanswered = event.Party(who), event.Some(int64(waiting)) }
}

func committed(offset int) edit {
	return func(e *event.Event) {
		e.APIKey, e.Partition, e.Offset = event.Some[int16](8), event.Some[int32](0), event.Some(int64(offset))
	}
}

func repeat(deed func(s *script, i int)) func(*script, int) {
	return func(s *script, n int) {
		for i := range n {
			deed(s, i)
		}
	}
}

// Each scene gives its finding for the value at, and none for below.
type threshold struct {
	kind      string
	below, at int
	play      func(s *script, n int)
}

var thresholds = slices.Concat(harmThresholds, zooKeeperThresholds, []threshold{
	{"broker_down", 999, 1000, func(s *script, ms int) {
		s.send(event.Exchange, answered(0, 1))
		s.wait(1)
		s.send(event.ConnectionFailed)
		s.wait(ms)
		s.send(event.ConnectionFailed)
		s.wait(5000)
		s.send(event.Exchange, answered(0, 1))
	}},
	{"unreachable_listener", 2999, 3000, func(s *script, ms int) {
		s.send(event.ConnectionOpen)
		s.send(event.Exchange, answered(3, 1), func(e *event.Event) { e.Advertised = []event.Advertised{{BrokerID: 1, Address: "k:9092", Leads: true}} })
		s.send(event.Exchange, answered(22, 1))
		s.wait(ms)
	}},
	{"protocol_mismatch", 2, 3, repeat(func(s *script, _ int) {
		s.send(event.ConnectionOpen)
		s.send(event.Exchange, answered(18, 1))
		s.send(event.ConnectionClose, answered(3, 0), closedBy("broker", 1))
	})},
	{"auth_failure", 0, 1, func(s *script, n int) { s.send(event.Auth, func(e *event.Event) { e.OK = event.Some(n == 0) }) }},
	{"acl_denied", 28, 29, func(s *script, code int) { s.send(event.APIError, failed(0, code)) }},
	{"unsupported_version", 3, 2, func(s *script, version int) {
		s.send(event.Exchange, answered(3, 1))
		s.send(event.ConnectionClose, answered(0, 0), closedBy("broker", 1), func(e *event.Event) { e.APIVersion.Value = int16(version) })
	}},
	{"upgrade_blocker", 3, 2, func(s *script, version int) {
		s.send(event.Exchange, answered(0, 1), func(e *event.Event) { e.APIVersion.Value = int16(version) })
	}},
	{"rejected_write", 1, 2, func(s *script, seconds int) {
		for range seconds + 1 {
			s.send(event.Exchange, answered(0, 1), partition(19, 0))
			s.wait(1000)
		}
		s.send(event.Exchange, answered(0, 1), partition(0, 0))
	}},
	{"producer_fenced", 51, 90, func(s *script, code int) {
		s.send(event.APIError, failed(26, code), func(e *event.Event) { e.TransactionalID = "x" })
	}},
	{"controller_failover", -1, 1, func(s *script, previous int) {
		s.send(event.ControllerChange, func(e *event.Event) { e.PreviousController = event.Natural(int32(previous)) })
	}},
	{"rebalance_storm", 5, 6, repeat(func(s *script, i int) {
		s.send(event.Rebalance, func(e *event.Event) { e.Generation, e.GroupType = event.Some(int32(i)), "classic" })
	})},
	{"throttled", 499, 500, func(s *script, ms int) {
		s.send(event.Throttle, func(e *event.Event) { e.ThrottleMillis = event.Some(int32(ms)) })
	}},
	{"unknown_topic", 2, 3, repeat(func(s *script, _ int) { s.send(event.APIError, failed(3, 3)); s.wait(1000) })},
	{"offset_reset", 7, 8, func(s *script, offset int) {
		s.send(event.Exchange, answered(1, 1), partition(1, 7))
		s.send(event.Exchange, answered(1, 1), partition(0, offset))
	}},
	{"idle_drop", 9999, 10000, func(s *script, ms int) {
		s.send(event.Exchange, answered(0, 1))
		s.wait(ms)
		s.send(event.Exchange, func(e *event.Event) { e.Outcome = "unanswered" })
		s.send(event.ConnectionClose, closedBy("broker", 1), func(e *event.Event) { e.Reset, e.IdleMillis = event.Some(true), event.Some(float64(ms)) })
		s.wait(100)
		s.send(event.ConnectionOpen, onConn(2))
		s.send(event.Exchange, onConn(2), answered(0, 1))
	}},
	{"slow_broker", 15, 16, repeat(func(s *script, _ int) { s.wait(1000); s.send(event.Exchange, answered(0, 500)) })},
	{"under_replicated", 29999, 30000, func(s *script, ms int) {
		s.send(event.ISRChange, func(e *event.Event) { e.PreviousISR, e.ISR = []int32{1, 2}, []int32{1} })
		s.wait(ms)
		s.send(event.Exchange, answered(3, 1))
	}},
	{"growing_lag", 4, 5, repeat(func(s *script, i int) {
		s.send(event.Exchange, answered(0, 1), partition(0, 1000*i+500))
		s.send(event.OffsetCommit, committed(900*i))
		s.wait(10000)
	})},
	{"growing_lag", 4, 5, repeat(func(s *script, i int) {
		s.send(event.Exchange, answered(0, 1), partition(0, 300*i))
		s.send(event.OffsetCommit, committed(150*i))
		s.wait(5000)
	})},
	{"connection_churn", 24, 25, repeat(func(s *script, _ int) {
		s.send(event.ConnectionOpen)
		s.send(event.Exchange, answered(0, 1))
		s.wait(100)
		s.send(event.ConnectionClose, closedBy("client", 0))
	})},
	{"commit_per_record", 99, 100, repeat(func(s *script, i int) {
		s.send(event.Exchange, answered(8, 1))
		s.send(event.OffsetCommit, committed(i))
	})},
	{"metadata_storm", 100, 101, repeat(func(s *script, _ int) { s.send(event.Exchange, answered(3, 1)) })},
	{"misrouted", 3, 18, func(s *script, key int) { s.send(event.APIError, failed(int16(key), 129)) }},
	{"tiny_batches", 199, 200, repeat(func(s *script, _ int) { s.send(event.Exchange, answered(0, 1)) })},
})

func play(scene func(*script, int), n int) []*event.Event {
	var found diagnosis
	s := &script{found.consumer(diagnose.Options{}), start}
	scene(s, n)
	s.to.End()
	return found.findings
}

func TestThresholds(t *testing.T) {
	tested := map[event.FindingKind]bool{"leader_move": true} // by the next test
	for _, c := range thresholds {
		tested[event.FindingKind(c.kind)] = true
		if found := play(c.play, c.below); len(found) != 0 {
			t.Errorf("%s at %d: %s", c.kind, c.below, found[0].Msg)
		}
		if found := play(c.play, c.at); len(found) != 1 || string(found[0].FindingKind) != c.kind {
			t.Errorf("%s at %d: %d findings", c.kind, c.at, len(found))
		}
	}
	for _, incident := range answers {
		for _, kind := range split(incident.findings, ",") {
			tested[event.FindingKind(kind)] = true
		}
	}
	for _, k := range diagnose.Kinds() {
		if !tested[k.Name] {
			t.Errorf("%s has neither a scene nor an incident", k.Name)
		}
	}
}

func TestManyMovesAreOneFindingThatWarnsOfAStall(t *testing.T) {
	for ms, level := range map[int]event.Level{1000: event.Info, 1001: event.Warn} {
		found := play(func(s *script, ms int) {
			s.send(event.Exchange, answered(0, 1), partition(6, 0))
			for i := range int32(30_000) {
				s.send(event.LeaderChange, func(e *event.Event) { e.Partition = event.Some(i) })
			}
			s.wait(ms)
			s.send(event.Exchange, answered(0, 1), partition(0, 0))
		}, ms)
		if len(found) != 1 || found[0].Level != level || found[0].Count.Value != 30_000 {
			t.Errorf("a stall of %d ms gave %+v", ms, found)
		}
	}
}

func TestEvidenceComesFromOneFile(t *testing.T) {
	found := play(func(s *script, _ int) {
		for i, file := range []string{"a.pcap", "a.pcap", "b.pcap"} {
			s.send(event.APIError, failed(0, 29), func(e *event.Event) { e.File, e.Packet = file, uint64(i+1) })
		}
	}, 0)
	if len(found) != 1 || found[0].File != "a.pcap" || !slices.Equal(found[0].Evidence, []uint64{1, 2}) {
		t.Errorf("%+v", found)
	}
}

func TestOnePartitionThatMovesTwice(t *testing.T) {
	found := play(func(s *script, _ int) {
		for to, name := range []string{"", "t"} {
			s.send(event.LeaderChange, func(e *event.Event) {
				e.Topic, e.TopicID, e.Partition, e.Leader = name, "id", event.Some[int32](0), event.Some(int32(to+1))
			})
		}
	}, 0)
	if want := "t-0 moved twice, to brokers 1 and 2."; len(found) != 1 || found[0].Msg != want {
		t.Errorf("got %+v, want %q", found, want)
	}
}

// steady returns a function that sends one Produce and one Fetch.
func steady() func() {
	s := &script{diagnose.New(event.Func(func(*event.Event) {}), diagnose.Options{}), start}
	s.send(event.OffsetCommit, committed(1))
	events := []*event.Event{s.event(event.Exchange, answered(0, 1), partition(0, 5)), s.event(event.Exchange, onConn(2), answered(1, 1), partition(0, 5))}
	events[0].Records.Value = 50
	write, read := &events[0].Partitions[0], &events[1].Partitions[0]
	return func() {
		write.Offset.Value++
		read.Offset = write.Offset
		read.NextOffset = event.Some(read.Offset.Value + 1)
		read.LastOffset = read.Offset
		read.HighWatermark = read.NextOffset
		s.wait(100)
		for _, e := range events {
			e.Time = s.now
			s.to.Event(e)
		}
	}
}

func TestSteadyTrafficAllocatesNothing(t *testing.T) {
	if n := testing.AllocsPerRun(1000, steady()); n != 0 {
		t.Errorf("%v allocations", n)
	}
}

func BenchmarkProduceAndFetch(b *testing.B) {
	for send := steady(); b.Loop(); {
		send()
	}
}
