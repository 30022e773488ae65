package track_test

import (
	"bytes"
	"compress/gzip"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"kafkatap/decode/event"
	"kafkatap/internal/testkit/replay"
	"kafkatap/internal/testkit/reshape"
)

func loadIncident(t *testing.T, name string) *reshape.Recording {
	t.Helper()
	packed, err := os.ReadFile(replay.Path("incidents/" + name + ".pcap.gz"))
	if err != nil {
		t.Fatal(err)
	}
	reader, err := gzip.NewReader(bytes.NewReader(packed))
	if err != nil {
		t.Fatal(err)
	}
	file, err := io.ReadAll(reader)
	if err != nil {
		t.Fatal(err)
	}
	path := filepath.Join(t.TempDir(), name)
	if err := os.WriteFile(path, file, 0o600); err != nil {
		t.Fatal(err)
	}
	return loadRecording(t, path)
}

func loadRecording(t *testing.T, path string) *reshape.Recording {
	t.Helper()
	recording, err := reshape.Load(path)
	if err != nil {
		t.Fatal(err)
	}
	return recording
}

// transportFact names what an event says of the layers below Kafka, or is empty.
func transportFact(e *event.Event) string {
	switch {
	case e.Kind == event.RequestWaiting && e.Lossy:
		return "maybe waiting"
	case e.Kind == event.RequestWaiting && e.Encrypted:
		return "waiting encrypted"
	case e.Kind == event.RequestWaiting && e.Delivered.Is(false):
		return "waiting undelivered " + e.API
	case e.Kind == event.RequestWaiting:
		return "waiting " + e.API
	case e.Kind == event.Network:
		return fmt.Sprint(e.Trouble, " from ", e.From)
	case e.Kind == event.ProtocolViolation:
		return string(e.Violation)
	case e.Kind == event.Gap && e.Level > event.Debug:
		return string(e.Cause)
	case e.Kind == event.Undecoded:
		return "undecoded"
	case e.Kind == event.ConnectionFailed:
		return fmt.Sprint(e.Reason, " ", e.Alert, " from ", e.From)
	case e.Kind == event.ConnectionOpen && e.Encrypted:
		return "encrypted open"
	case e.Kind == event.ConnectionClose && e.Encrypted:
		return "encrypted close"
	case e.Kind != event.Exchange:
		return ""
	case e.Partial:
		return fmt.Sprint("partial of ", e.RequestBytes, " for ", e.Topics)
	case e.TrailingBytes > 0:
		return fmt.Sprint(e.TrailingBytes, " after ", e.API)
	case e.Outcome == event.OutcomeRequestMissed, e.Outcome == event.OutcomeNoResponseExpected:
		return string(e.Outcome)
	}
	return ""
}

type facts map[string]int

func transportFacts(t *testing.T, file []byte) facts {
	t.Helper()
	found := facts{}
	replay.Into(t, file, event.Func(func(e *event.Event) { found[transportFact(e)]++ }))
	delete(found, "")
	return found
}

func TestWhatIncidentsShowBelowKafka(t *testing.T) {
	shapes := map[string]reshape.Shape{
		"as recorded":       {},
		"on a mirror port":  {Duplicate: 1},
		"on other networks": {Seed: 1, IPv6: true, PortShift: 10000, WrapSequence: true},
	}
	for name, want := range map[string]facts{
		"frozen-broker":               {"waiting Produce": 50, "waiting OffsetCommit": 3, "waiting Heartbeat": 2, "waiting Fetch": 1},
		"request-over-socket-limit":   {"partial of 115343488 for [orders]": 6},
		"large-segments-lost":         {"retransmission from client": 6, "waiting undelivered Produce": 3},
		"large-response-lost":         {"retransmission from broker": 6, "network_loss": 3, "waiting Fetch": 3},
		"half-request-then-next":      {"abandoned_request": 1, "partial of 4333 for [orders]": 1, "waiting Produce": 1},
		"responses-swapped":           {"out_of_order": 3},
		"acks0-answered-anyway":       {"no_response_expected": 5},
		"metadata-null-as-four-bytes": {"3 after Metadata": 1},
		"librdkafka-2.16-admin":       {"3 after Metadata": 1, "1 after AlterUserScramCredentials": 1},
		"request-held-by-nagle":       {"slow_frame from client": 50},
		"tls-no-keys":                 {"encrypted open": 41, "encrypted close": 41, "tls unknown_ca from client": 8},
	} {
		recording := loadIncident(t, name)
		for variant, shape := range shapes {
			if got := transportFacts(t, recording.Reshape(shape).File); !maps.Equal(got, want) {
				t.Errorf("%s %s: got %v, want %v", name, variant, got, want)
			}
		}
	}
}

func isFromBroker(p reshape.Packet) bool { return p.Src.Port() < p.Dst.Port() }

// Each case changes the one thing from which the incident is told.
func TestIncidentsWithoutTheirEvidence(t *testing.T) {
	for name, test := range map[string]struct {
		change func([]reshape.Packet) []reshape.Packet
		want   facts
	}{
		"large-response-lost":   {acknowledgeEverything, facts{"packet_loss": 6, "maybe waiting": 3}},
		"request-held-by-nagle": {speedUp, facts{}},
		"responses-swapped":     {dropLongResponses, facts{"packet_loss": 3}},
	} {
		packets := test.change(loadIncident(t, name).Packets)
		if got := transportFacts(t, reshape.Shape{}.Encode(packets)); !maps.Equal(got, test.want) {
			t.Errorf("%s: got %v, want %v", name, got, test.want)
		}
	}
}

func acknowledgeEverything(packets []reshape.Packet) []reshape.Packet {
	sent := map[uint16]uint32{}
	for i, p := range packets {
		if isFromBroker(p) && len(p.Payload) > 0 {
			sent[p.Dst.Port()] = p.Seq + uint32(len(p.Payload))
		} else if end, ok := sent[p.Src.Port()]; ok {
			packets[i].Ack = end
		}
	}
	return packets
}

func speedUp(packets []reshape.Packet) []reshape.Packet {
	start := packets[0].Time
	for i, p := range packets {
		packets[i].Time = start.Add(p.Time.Sub(start) / 10)
	}
	return packets
}

func dropLongResponses(packets []reshape.Packet) []reshape.Packet {
	return slices.DeleteFunc(packets, func(p reshape.Packet) bool {
		return isFromBroker(p) && bytes.Contains(p.Payload, []byte("orders"))
	})
}

func TestAFrozenBrokerShowsThroughTLS(t *testing.T) {
	packets := loadIncident(t, "tls-no-keys").Packets
	frozenAt := packets[0].Time.Add(2 * time.Second)
	var port uint16
	var kept []reshape.Packet
	for _, p := range packets {
		kept = append(kept, p)
		// The first request after that time is the last packet of the capture.
		if p.Time.After(frozenAt) && !isFromBroker(p) && len(p.Payload) > 100 && p.Payload[0] == 23 {
			port = p.Src.Port()
			break
		}
	}
	request := kept[len(kept)-1]
	ack := reshape.Packet{Time: request.Time, Src: request.Dst, Dst: request.Src, Seq: request.Ack, Ack: request.Seq + uint32(len(request.Payload)), Flags: reshape.ACK}
	later := ack
	later.Time = ack.Time.Add(3 * time.Second)
	waiting := slices.ContainsFunc(replay.Events(t, reshape.Shape{}.Encode(append(kept, ack, later))), func(e *event.Event) bool {
		return transportFact(e) == "waiting encrypted" && e.Client == request.Src.String() && e.Delivered.Is(true)
	})
	if !waiting {
		t.Errorf("nothing waits on port %d", port)
	}
}

func TestABadCaptureIsNotABadNetwork(t *testing.T) {
	allowed := []string{"packet_loss", "request_missed", "maybe waiting"}
	for _, name := range []string{"healthy", "leader-move"} {
		recording := loadRecording(t, replay.Path(name+".pcap"))
		for seed := range uint64(8) {
			shape := reshape.Shape{Seed: seed, Duplicate: 0.5, Reorder: 0.2, Drop: 0.02 * float64(seed%3), SegmentSize: 536 * int(seed%2)}
			for fact, count := range transportFacts(t, recording.Reshape(shape).File) {
				if shape.Drop == 0 || !slices.Contains(allowed, fact) {
					t.Errorf("%s with %+v: %d times %s", name, shape, count, fact)
				}
			}
		}
	}
}
