package diagnose_test

import (
	"strings"
	"testing"
	"time"

	"kafkatap/decode/event"
	"kafkatap/internal/analysis/diagnose"
	"kafkatap/internal/kafka"
)

func by(client string, conn int) edit {
	return func(e *event.Event) { e.ClientID, e.Conn = client, uint64(conn) }
}

func waiting(key int16, delivered bool) edit {
	return func(e *event.Event) { e.APIKey, e.Delivered = event.Some(key), event.Some(delivered) }
}

func acksAll(e *event.Event) { e.Acks = event.Some[int16](-1) }

func fetched(offset, end int) edit {
	return func(e *event.Event) {
		e.Group, e.MaxWaitMillis = "", event.Some[int32](500)
		e.Partitions = []event.PartitionData{{
			Topic: "t", Records: 1, Offset: event.Some(int64(offset)), NextOffset: event.Some(int64(offset + 1)),
			LastOffset: event.Some(int64(offset)), HighWatermark: event.Some(int64(end)),
		}}
	}
}

func trouble(what event.Trouble, from event.Party, ms int, over bool) edit {
	return func(e *event.Event) {
		e.Trouble, e.From, e.DurationMillis, e.OK = what, from, event.Some(float64(ms)), event.Some(over)
	}
}

// pair is a producer, and a member that reads and commits each of its records.
type pair struct {
	*script
	written, read int
}

func newPair(s *script) *pair {
	p := &pair{script: s}
	for range 10 {
		p.write()
		p.heartbeat()
		p.consume()
		p.wait(500)
	}
	return p
}

func (p *pair) write() {
	p.send(event.Exchange, by("writer", 1), answered(kafka.Produce, 1), partition(0, p.written))
	p.written++
}

func (p *pair) heartbeat() {
	p.send(event.Exchange, by("reader", 2), answered(kafka.Heartbeat, 1), func(e *event.Event) { e.Generation = event.Some[int32](1) })
}

func (p *pair) consume() {
	p.send(event.Exchange, by("reader", 3), answered(kafka.Fetch, 1), fetched(p.read, p.written))
	p.read++
	p.send(event.Exchange, by("reader", 2), answered(kafka.OffsetCommit, 1), partition(0, p.read), func(e *event.Event) { e.Generation = event.Some[int32](1) })
}

// meanwhile lets some seconds pass, and does something in each.
func (s *script) meanwhile(seconds int, do func()) {
	for range seconds {
		do()
		s.wait(1000)
	}
}

func (s *script) askElsewhere() { s.send(event.Exchange, by("other", 9), answered(kafka.Metadata, 1)) }

// hangUpOnAnswers closes each connection some time after the start of an answer has come.
func (s *script) hangUpOnAnswers(hangUps, afterMillis int) {
	for conn := range hangUps {
		s.send(event.Exchange, onConn(conn+1), answered(kafka.Metadata, 1))
		s.send(event.Gap, onConn(conn+1), func(e *event.Event) { e.Level, e.Cause = event.Debug, event.CauseCutOff })
		s.send(event.Exchange, onConn(conn+1), waiting(kafka.Fetch, true), fetched(0, 1), func(e *event.Event) {
			e.Outcome, e.MaxWaitMillis = event.OutcomeUnanswered, event.Some[int32](0)
		})
		s.wait(afterMillis)
		s.send(event.ConnectionClose, onConn(conn+1), closedBy("client", 1))
		s.wait(2500)
	}
}

var harmThresholds = []threshold{
	{"unexplained", 1, 2, func(s *script, seconds int) {
		s.meanwhile(seconds+1, func() { s.send(event.Exchange, answered(kafka.Produce, 1), partition(9999, 0)) })
		s.send(event.Exchange, answered(kafka.Produce, 1), partition(0, 0))
	}},
	{"repeated_error", 10, 11, func(s *script, seconds int) {
		s.meanwhile(seconds, func() { s.send(event.APIError, failed(kafka.OffsetCommit, 12)) })
	}},
	{"consumer_stalled", 4, 6, func(s *script, seconds int) {
		p := newPair(s)
		s.meanwhile(seconds, func() { p.write(); p.heartbeat() })
	}},
	{"group_empty", 4, 6, func(s *script, seconds int) {
		p := newPair(s)
		s.send(event.MemberLeft, by("reader", 2), func(e *event.Event) { e.Reason = "the consumer is being closed" })
		s.meanwhile(seconds, p.write)
	}},
	{"unverified_consumer", 15, 16, func(s *script, seconds int) {
		s.meanwhile(seconds, (&pair{script: s}).heartbeat)
	}},
	{"offset_jump", 0, 1, func(s *script, skipped int) {
		p := newPair(s)
		p.write()
		p.write()
		p.read += skipped
		p.consume()
	}},
	{"long_rebalance", 9, 10, func(s *script, seconds int) {
		s.send(event.RequestWaiting, waiting(kafka.JoinGroup, true))
		s.wait(1000 * seconds)
	}},
	{"replication_wait", 2, 4, func(s *script, seconds int) {
		s.send(event.RequestWaiting, waiting(kafka.Produce, true), acksAll, partition(0, 0))
		s.meanwhile(seconds, s.askElsewhere)
	}},
	{"dead_connection", 2, 4, func(s *script, seconds int) {
		s.send(event.RequestWaiting, waiting(kafka.Produce, false), partition(0, 0))
		s.meanwhile(seconds, s.askElsewhere)
	}},
	{"zero_window", 3, 5, func(s *script, seconds int) {
		s.send(event.RequestWaiting, waiting(kafka.Fetch, true), fetched(0, 0))
		s.send(event.Network, trouble(event.TroubleZeroWindow, event.PartyClient, 1000, false))
		s.meanwhile(seconds, s.askElsewhere)
	}},
	{"abandoned_response", 2, 3, func(s *script, hangUps int) { s.hangUpOnAnswers(hangUps, 10) }},
	{"packet_loss", 9, 10, func(s *script, n int) {
		s.meanwhile(n, func() { s.send(event.Network, trouble(event.TroubleRetransmission, event.PartyClient, 200, true)) })
	}},
	{"leader_imbalance", 5, 6, func(s *script, n int) {
		s.send(event.Exchange, answered(kafka.Metadata, 1), func(e *event.Event) {
			e.Advertised = []event.Advertised{{BrokerID: 1, Address: "a:1"}, {BrokerID: 2, Address: "b:1"}, {BrokerID: 3, Address: "c:1"}}
		})
		for i := range int32(8) {
			s.send(event.PartitionState, func(e *event.Event) {
				e.Partition, e.Replicas, e.ISR = event.Some(i), []int32{2, 1, 3}, []int32{1, 2, 3}
				e.Leader = event.Some(min(max(i+2-int32(n), 1), 3))
			})
		}
	}},
}

func TestAFrozenBrokerIsReportedWithinSixSecondsAndEndsWithTheFirstAnswer(t *testing.T) {
	var found diagnosis
	s := &script{found.consumer(diagnose.Options{}), start}
	s.send(event.Exchange, answered(kafka.Produce, 1), partition(0, 0))
	s.send(event.RequestWaiting, waiting(kafka.Produce, true), partition(0, 0))
	s.wait(6000)
	if len(found.findings) != 1 || found.findings[0].FindingKind != event.FindingBrokerUnresponsive || len(found.impacts) != 1 {
		t.Fatalf("while it waits: %s", found.text())
	}
	// It lasts far beyond any quiet time, and still goes on.
	s.wait(int((20 * time.Minute).Milliseconds()))
	if found.findings[0].Status != event.StatusOngoing || found.impacts[0].Status != event.StatusOngoing {
		t.Errorf("it ended on a timer: %s", found.text())
	}
	s.send(event.Exchange, answered(kafka.Produce, 1), partition(0, 1))
	s.wait(4000)
	if found.findings[0].Status != event.StatusResolved || found.impacts[0].Status != event.StatusResolved {
		t.Errorf("it outlasts the harm: %s", found.text())
	}
}

func TestWhatIsNoHarm(t *testing.T) {
	for name, scene := range map[string]func(p *pair){
		"an idle topic": func(p *pair) { p.meanwhile(120, p.heartbeat) },
		"a backlog that drains": func(p *pair) {
			p.written += 1000
			p.write()
			p.meanwhile(60, func() { p.heartbeat(); p.consume() })
		},
		"a consumer that is closed after the producer": func(p *pair) {
			p.write()
			p.send(event.MemberLeft, by("reader", 2), func(e *event.Event) { e.Reason = "the consumer is being closed" })
			p.wait(60_000)
		},
		"writes that queue on a slow broker": func(p *pair) {
			for i := range 40 {
				p.send(event.RequestWaiting, by("writer", 1), waiting(kafka.Produce, true), partition(0, 0))
				p.wait(1500)
				p.send(event.Exchange, by("writer", 1), answered(kafka.Produce, min(1500*(i+1), 9000)), partition(0, p.written))
				p.written++
				p.heartbeat()
				p.consume()
			}
		},
		"commits that come only with new records": func(p *pair) {
			for _, idle := range []int{0, 0, 0, 16} {
				p.meanwhile(idle, func() { p.heartbeat(); p.fetchAll(p.written, 500, 500) })
				p.write()
				p.fetchAll(p.written-1, 1, 500)
			}
			p.wait(750)
			p.read = p.written
			p.commit()
		},
		"a gap in the capture": func(p *pair) {
			p.meanwhile(20, func() {
				p.write()
				p.send(event.Gap, by("", 0), func(e *event.Event) { e.Level = event.Warn })
			})
		},
	} {
		for _, f := range play(func(s *script, _ int) { scene(newPair(s)) }, 0) {
			if len(f.Hurt) > 0 {
				t.Errorf("%s: %s", name, f.Msg)
			}
		}
	}
}

func TestObserversAreNoWarningOnConfluentServer(t *testing.T) {
	for api, level := range map[string]event.Level{"UNKNOWN(10003)": event.Info, "UNKNOWN(200)": event.Warn} {
		found := play(func(s *script, _ int) {
			s.send(event.VersionNegotiation, func(e *event.Event) { e.APIs = event.Lists{{Name: api, Numbers: []int32{0, 0}}} })
			s.send(event.Exchange, answered(kafka.Metadata, 1), func(e *event.Event) {
				e.Advertised = []event.Advertised{{BrokerID: 1, Address: "a:1"}, {BrokerID: 2, Address: "b:1"}}
			})
			s.send(event.PartitionState, func(e *event.Event) { e.Replicas, e.ISR = []int32{1, 2}, []int32{1} })
		}, 0)
		if len(found) != 1 || found[0].Level != level || strings.Contains(found[0].Msg, "observers") != (level == event.Info) {
			t.Errorf("with %s: %+v", api, found)
		}
	}
}

func TestASnapshotDoesNotWaitAndDoesNotBlameItself(t *testing.T) {
	describe := func(leader int32, replicas, isr []int32) func(*script) {
		return func(s *script) {
			s.send(event.PartitionState, func(e *event.Event) {
				e.Partition, e.Leader, e.Replicas, e.ISR = event.Some[int32](0), event.Some(leader), replicas, isr
			})
		}
	}
	shrunk := describe(1, []int32{1, 2}, []int32{1})
	for want, scene := range map[string]func(*script){
		"under_replicated":  shrunk,
		"offline_partition": describe(-1, []int32{1}, []int32{1}),
		"unreachable_listener": func(s *script) {
			s.send(event.Exchange, answered(kafka.Metadata, 1), func(e *event.Event) {
				e.Advertised = []event.Advertised{{BrokerID: 1, Address: "10.0.0.1:9092"}, {BrokerID: 2, Address: "b:1"}}
			})
			s.send(event.ConnectionFailed, func(e *event.Event) {
				e.Broker, e.Host, e.BrokerID, e.Reason = "b:1", "b:1", event.Some[int32](2), "refused"
			})
		},
		"": func(s *script) {
			s.send(event.ConnectionFailed, func(e *event.Event) { e.Broker, e.BrokerID = "a-spare-bootstrap-address:9092", event.Opt[int32]{} })
			s.send(event.APIError, failed(kafka.Metadata, kafka.TopicAuthorizationFailed))
			shrunk(s)
			s.send(event.PartitionState, func(e *event.Event) {
				e.Partition, e.State, e.Replicas, e.AddingReplicas = event.Some[int32](0), event.StateReassigning, []int32{1, 2}, []int32{2}
			})
		},
	} {
		var found diagnosis
		s := &script{found.consumer(diagnose.Options{Snapshot: true}), start}
		scene(s)
		s.to.End()
		if got := strings.Join(found.kinds(), ","); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}
