package track_test

import (
	"slices"
	"strings"
	"testing"

	"kafkatap/decode"
	"kafkatap/decode/event"
	"kafkatap/decode/stream"
	"kafkatap/internal/analysis/track"
	"kafkatap/internal/testkit/kafkatest"
	"kafkatap/internal/testkit/replay"
)

func TestWhatTheRecordingsShow(t *testing.T) {
	// Each count is of the events whose message holds the text.
	for name, want := range map[string]map[string]int{
		"leader-move": {
			"told orders-api NOT_LEADER_OR_FOLLOWER for orders-0": 1, "told orders-worker FENCED_LEADER_EPOCH for orders-0": 1,
			"the leader of orders-0 moved from broker 1 to broker 2": 1, "negotiated with": 11,
		},
		"old-cluster":    {"stepped down from ApiVersions v5 to v3": 10, "python-0.9 has v08 [0,1,2]": 1},
		"rebalance":      {"group jobs-workers rebalanced": 15, "worker-slow left group jobs-workers: consumer poll timeout": 7},
		"new-groups":     {"worker-a has tasks [0,1], worker-b has tasks [2]": 1, "queue-worker has tasks [0,1,2]": 1},
		"transactions":   {"ledger: commit": 1, "ledger: abort": 1, "told ledger-old PRODUCER_FENCED": 1},
		"admin":          {"create topic inventory-wide (num_partitions=1, replication_factor=5): INVALID_REPLICATION_FACTOR": 1, "delete topic inventory-tmp: done": 1},
		"sasl":           {"plain-bad failed to log in": 1, "as User:carol with SCRAM-SHA-256": 2, "TOPIC_AUTHORIZATION_FAILED for secure-0": 1},
		"mismatch":       {"spoke TLS to 10.20.0.11:9092": 5, "spoke HTTP": 1, "spoke plain Kafka to 10.20.0.11:9095": 1},
		"rejected":       {"throttled limits-bulk": 3, "MESSAGE_TOO_LARGE for limits-0": 1},
		"misrouted":      {"10.20.0.11:9092 told trades-api REBOOTSTRAP_REQUIRED": 12},
		"too-old":        {"closed the connection of legacy-app with 1 request unanswered (Produce v2)": 1},
		"broker-crash":   {"broker 1 is gone": 1, "the leader of shipments-0 moved from broker 1 to broker 2": 1, "went from [2,3,1] to [2,3]": 1},
		"kraft-failover": {"the controller is now node 2, in place of node 1": 1, "broker 1 was fenced": 1, "broker 1 registered": 1, "broker 1 was unfenced": 1},
		"zookeeper-era":  {"to become leader of events-0 (leader epoch 0)": 1, "broker 2 is shutting down": 1, "the controller is now node 1": 1},
	} {
		events := replay.Events(t, replay.File(t, name))
		for text, count := range want {
			got := 0
			for _, e := range events {
				if strings.Contains(e.Message(), text) {
					got++
				}
			}
			if got != count {
				t.Errorf("%s: %d events say %q, want %d", name, got, text, count)
			}
		}
	}
}

func TestTopicIDsBecomeNamesThroughFetchSessions(t *testing.T) {
	fetches := 0
	for _, e := range replay.Events(t, replay.File(t, "healthy")) {
		if e.Kind != event.Exchange || e.API != "Fetch" || len(e.Partitions) == 0 {
			continue
		}
		fetches++
		if !slices.Equal(e.Topics, []string{"clicks"}) || e.Partitions[0].Topic != "clicks" || !e.Partitions[0].Offset.Known {
			t.Fatalf("packet %d: topics %v, partitions %+v", e.Packet, e.Topics, e.Partitions)
		}
	}
	if fetches < 100 {
		t.Errorf("only %d fetches", fetches)
	}
}

func TestRecordCountsMatchTheClients(t *testing.T) {
	counts := map[string]int64{}
	for _, e := range replay.Events(t, replay.File(t, "leader-move")) {
		for _, p := range e.Partitions {
			if p.ErrorCode == 0 {
				counts[e.API] += p.Records
			}
		}
	}
	// From leader-move.clients.txt.
	if counts["Produce"] != 228 || counts["Fetch"] != 228 {
		t.Errorf("%v, want 228 of each", counts)
	}
}

func FuzzBodies(f *testing.F) {
	for request, response := range kafkatest.EveryExchange(1) {
		if request.GetVersion() == request.MaxVersion() {
			f.Add(kafkatest.RequestFrame(request, 1, "app")[4:], kafkatest.ResponseFrame(response, 1)[4:])
		}
	}
	replay.Streams(f, replay.File(f, "kraft-failover"), decode.New(decode.Handler{Exchange: func(x *decode.Exchange) {
		if x.Outcome == decode.Answered && strings.HasPrefix(x.ClientID, "raft") && len(x.Response.Raw) > 300 {
			f.Add(slices.Clone(x.Request.Raw), slices.Clone(x.Response.Raw))
		}
	}}, decode.Options{}))
	f.Fuzz(func(t *testing.T, request, response []byte) {
		tracker := track.New(event.Func(func(e *event.Event) {
			if e.Message() == "" {
				t.Errorf("a %s has no message", e.Kind)
			}
			for _, body := range []event.Body{e.Request, e.Response, e.Arguments} {
				if _, err := body.MarshalJSON(); err != nil {
					t.Error(err)
				}
			}
		}), track.Options{Bodies: true})
		s := kafkatest.NewScene(decode.New(tracker.Handler(), decode.Options{}))
		c := s.Dial("app", first)
		for range 2 {
			c.Data(stream.Dialer, kafkatest.Frame(request), s.Mark())
			c.Data(stream.Listener, kafkatest.Frame(response), s.Mark())
		}
		c.HangUp(stream.Listener)
		tracker.End()
	})
}
