package diagnose_test

import (
	"strings"
	"testing"
	"time"

	"kafkatap/decode/event"
	"kafkatap/internal/analysis/diagnose"
	"kafkatap/internal/kafka"
)

func leaderChange(index, from, to int32) edit {
	return func(e *event.Event) {
		e.Partition = event.Some(index)
		e.PreviousLeader = event.Some(from)
		e.Leader = event.Some(to)
	}
}

func (s *script) spin() {
	for range 400 {
		s.send(event.Exchange, answered(kafka.Fetch, 1), func(e *event.Event) {
			e.MaxWaitMillis = event.Some[int32](500)
			e.MinBytes = event.Some[int32](1)
			e.Records.Value = 0
		})
		s.now = s.now.Add(time.Millisecond)
	}
}

func TestAFindingBlamesOnlyWhatTheTrafficShows(t *testing.T) {
	for name, c := range map[string]struct {
		scene      func(s *script)
		says, omit string
	}{
		"a client that timed out on half an answer": {
			func(s *script) { s.hangUpOnAnswers(4, 10_000) }, "made no progress", "hung up while",
		},
		"empty fetches on a calm cluster": {(*script).spin, "Kafka-compatible server", "leader"},
		"empty fetches after a leader move": {func(s *script) {
			s.send(event.LeaderError, failed(kafka.Fetch, kafka.NotLeaderOrFollower))
			s.spin()
		}, "too few replicas in sync", "Kafka-compatible server"},
		"a partition without a leader has not moved": {func(s *script) {
			s.send(event.LeaderChange, leaderChange(0, 1, -1))
			s.send(event.LeaderChange, leaderChange(1, 1, 2))
			s.send(event.LeaderChange, leaderChange(2, 1, 2))
		}, "2 partition leaders (t-1 and t-2) moved", "t-2 and others"},
		"lookups between refused writes": {func(s *script) {
			for range 120 {
				s.send(event.Exchange, answered(kafka.Produce, 1), partition(kafka.NotEnoughReplicas, 0))
				s.send(event.APIError, failed(kafka.Produce, kafka.NotEnoughReplicas))
				s.send(event.Exchange, answered(kafka.Metadata, 1))
				s.wait(20)
			}
			s.meanwhile(3, func() { s.send(event.Exchange, answered(kafka.Produce, 1), partition(kafka.NotEnoughReplicas, 0)) })
		}, "too few replicas", "repeated its request"},
		"a fetch session that began out of sight": {func(s *script) {
			p := &pair{script: s}
			s.meanwhile(20, func() {
				p.write()
				p.heartbeat()
				s.send(event.Exchange, by("reader", 2), answered(kafka.OffsetCommit, 1), partition(0, 0), func(e *event.Event) { e.Generation = event.Some[int32](1) })
				s.send(event.Exchange, by("reader", 3), answered(kafka.Fetch, 500), fetched(0, 0), func(e *event.Event) {
					e.Topics = nil
					e.Partitions = nil
				})
			})
		}, "kept fetching, but got none", "did not fetch"},
		"a coordinator of a group without a name": {func(s *script) {
			s.meanwhile(12, func() {
				s.send(event.Exchange, by("reader", 3), answered(kafka.Fetch, 1), fetched(0, 5), partition(kafka.CoordinatorNotAvailable, 0))
			})
		}, "no coordinator for its group", "group :"},
		"a broker that gets its id later is named once": {func(s *script) {
			s.send(event.Exchange, answered(kafka.Produce, 1), partition(kafka.NotEnoughReplicas, 0), func(e *event.Event) {
				e.Broker = "b:1"
				e.BrokerID = event.Opt[int32]{}
			})
			s.meanwhile(5, func() {
				s.send(event.Exchange, answered(kafka.Metadata, 1), func(e *event.Event) { e.Advertised = []event.Advertised{{BrokerID: 1, Address: "b:1"}} })
				s.send(event.Exchange, answered(kafka.Produce, 1), partition(kafka.NotEnoughReplicas, 0))
			})
		}, "Broker 1 refused", "b:1"},
	} {
		var told string
		for _, f := range play(func(s *script, _ int) { c.scene(s) }, 0) {
			told += f.Msg + " " + f.Advice + "\n"
		}
		if !strings.Contains(told, c.says) || strings.Contains(told, c.omit) {
			t.Errorf("%s: %s", name, told)
		}
	}
}

func TestAGapHidesAWaitOnlyUntilALaterRequestIsAnswered(t *testing.T) {
	for answers, want := range []int{0, 1} {
		var found diagnosis
		s := &script{found.consumer(diagnose.Options{}), start}
		s.send(event.Exchange, answered(kafka.Produce, 1), partition(0, 0))
		s.send(event.Gap, func(e *event.Event) { e.Level = event.Warn })
		s.wait(1000)
		s.meanwhile(answers, func() { s.send(event.Exchange, answered(kafka.Produce, 1), partition(0, 1)) })
		s.send(event.RequestWaiting, waiting(kafka.Produce, true), partition(0, 0))
		s.wait(10_000)
		if len(found.impacts) != want {
			t.Errorf("with %d answers after the gap: %s", answers, found.text())
		}
	}
}

func TestAnApplicationWithANumberForItsIDIsNoBroker(t *testing.T) {
	for _, key := range []int16{kafka.Produce, kafka.Fetch} {
		var found diagnosis
		s := &script{found.consumer(diagnose.Options{}), start}
		s.send(event.Exchange, by("4711", 1), answered(key, 1), fetched(0, 1))
		s.send(event.RequestWaiting, by("4711", 1), waiting(key, true), fetched(1, 1))
		s.wait(10_000)
		if len(found.impacts) != 1 || !strings.HasPrefix(found.impacts[0].Msg, "4711 ") {
			t.Errorf("%s: %s", kafka.APIName(key), found.text())
		}
	}
}

func TestHarmThatKeepsShowingOutlastsGaps(t *testing.T) {
	gap := func(s *script, who edit) { s.send(event.Gap, who, func(e *event.Event) { e.Level = event.Warn }) }
	for name, c := range map[string]struct {
		scene func(s *script)
		hurt  int
	}{
		"a wait, and gaps on another connection": {func(s *script) {
			s.send(event.RequestWaiting, waiting(kafka.Produce, true), partition(0, 0))
			s.meanwhile(10, func() { gap(s, onConn(2)) })
		}, 1},
		"refusals between gaps": {func(s *script) {
			s.meanwhile(10, func() {
				s.send(event.Exchange, answered(kafka.Produce, 1), partition(kafka.NotEnoughReplicas, 0))
				gap(s, onConn(1))
			})
		}, 1},
		"a stuck reader, and gaps of a nameless client on another host": {func(s *script) {
			p := newPair(s)
			s.meanwhile(10, func() {
				p.write()
				p.heartbeat()
				gap(s, func(e *event.Event) { e.Conn, e.Client, e.ClientID = 7, "10.0.0.77:5000", "" })
			})
		}, 1},
		"a last delivery that was missed": {func(s *script) {
			p := newPair(s)
			p.write()
			s.wait(10)
			gap(s, by("reader", 3))
			for range 40 {
				s.wait(500)
				p.heartbeat()
				s.send(event.Exchange, by("reader", 3), answered(kafka.Fetch, 500), fetched(0, 0), func(e *event.Event) { e.Partitions = nil })
			}
		}, 0},
	} {
		if hurt := hurtIn(c.scene); len(hurt) != c.hurt {
			t.Errorf("%s: %q", name, hurt)
		}
	}
}
