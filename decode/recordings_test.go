package decode_test

import (
	"fmt"
	"math/rand/v2"
	"net/netip"
	"slices"
	"testing"

	"kafkatap/decode"
	"kafkatap/decode/stream"
	"kafkatap/internal/kafka/wire"
	"kafkatap/internal/testkit/replay"
	"kafkatap/internal/testkit/reshape"
)

// resplitter hands on each Data call in pieces.
type resplitter struct {
	stream.Sink
	size func() int
}

func (r resplitter) Open(info decode.Info, at decode.Mark) decode.Stream {
	return resplitStream{r.Sink.Open(info, at), r.size}
}

type resplitStream struct {
	decode.Stream
	size func() int
}

func (r resplitStream) Data(from decode.Side, data []byte, at decode.Mark) {
	for _, piece := range split([]step{{data: data}}, r.size) {
		r.Stream.Data(from, piece.data, at)
	}
}

func TestPiecesDoNotMatter(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for _, name := range replay.Names() {
		decodeIn := func(size func() int) []string {
			got := transcript{exact: true}
			replay.Streams(t, replay.File(t, name), resplitter{decode.New(got.handler(), decode.Options{}), size})
			return got.lines
		}
		whole := decodeIn(func() int { return 1 << 20 })
		for how, size := range map[string]func() int{"byte by byte": func() int { return 1 }, "in random pieces": func() int { return 1 + random.IntN(300) }} {
			if got := decodeIn(size); !slices.Equal(got, whole) || len(whole) == 0 {
				t.Errorf("%s %s: %d lines, and %d whole; first difference %q", name, how, len(got), len(whole), firstDifference(got, whole))
			}
		}
	}
}

func firstDifference(got, want []string) []string {
	for i := range min(len(got), len(want)) {
		if got[i] != want[i] {
			return []string{got[i], want[i]}
		}
	}
	return nil
}

// seen identifies an exchange, or with no API a response.
type seen struct {
	client, broker netip.AddrPort
	id             int32
	key, version   int16
}

func (s seen) String() string {
	return fmt.Sprintf("%v to %v, %d/%d #%d", s.client, s.broker, s.key, s.version, s.id)
}

type sighting struct {
	outcome                   decode.Outcome
	whole                     bool
	requestSize, responseSize int
}

func sightings(t *testing.T, file []byte) map[seen][]sighting {
	all := map[seen][]sighting{}
	replay.Streams(t, file, decode.New(decode.Handler{Exchange: func(x *decode.Exchange) {
		key := seen{x.Conn.Client, x.Conn.Broker, x.CorrelationID, x.APIKey, x.APIVersion}
		all[key] = append(all[key], sighting{x.Outcome, !x.Request.Partial && !x.Response.Partial, x.Request.Size, x.Response.Size})
	}}, decode.Options{}))
	return all
}

func load(t *testing.T, name string) *reshape.Recording {
	recording, err := reshape.Load(replay.Path(name + ".pcap"))
	if err != nil {
		t.Fatal(err)
	}
	return recording
}

var varied = []string{"leader-move", "many-clients", "transactions", "old-cluster", "new-groups", "kraft-failover", "zookeeper-era", "sasl"}

func TestReshapedCapturesGiveTheSameExchanges(t *testing.T) {
	for i, name := range varied {
		recording, want := load(t, name), sightings(t, replay.File(t, name))
		for seed := range uint64(3) {
			shape := reshape.Lossless(uint64(i)*10 + seed)
			got := sightings(t, recording.Reshape(shape).File)
			for key, original := range want {
				key.client, key.broker = shape.Addr(key.client), shape.Addr(key.broker)
				if !slices.Equal(got[key], original) {
					t.Fatalf("%s as %+v: %+v is %+v, want %+v", name, shape, key, got[key], original)
				}
			}
			if len(got) != len(want) {
				t.Errorf("%s as %+v: %d exchanges, want %d", name, shape, len(got), len(want))
			}
		}
	}
}

// survivors returns the correlation ids of the frames that are still whole.
func survivors(c *reshape.Capture, conn, side, idAt int) map[int32]bool {
	whole := map[int32]bool{}
	sent := c.Conns[conn].Sent[side]
	for at := 0; at+4 <= len(sent); {
		end := at + 4 + int(wire.Int32(sent[at:]))
		if end < at+4 || end > len(sent) {
			break
		}
		if at+idAt+4 <= end && c.Survived(conn, side, at, end) {
			whole[wire.Int32(sent[at+idAt:])] = true
		}
		at = end
	}
	return whole
}

func TestLossCostsOnlyWhatWasLost(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	for _, name := range varied {
		recording, original := load(t, name), sightings(t, replay.File(t, name))
		responses := map[seen]bool{}
		for key := range original {
			responses[seen{key.client, key.broker, key.id, -1, -1}] = true
		}
		var expected, found int
		for round := range 12 {
			shape := reshape.Shape{Seed: random.Uint64(), SegmentSize: []int{0, 536, 60}[round%3], Drop: 0.01}
			if round%2 == 0 {
				shape.Start, shape.Drop = random.IntN(len(recording.Packets)), 0
			}
			damaged := recording.Reshape(shape)
			got := sightings(t, damaged.File)
			for key := range got {
				if original[key] == nil && !responses[key] {
					t.Errorf("%s, round %d: %v did not happen", name, round, key)
					break
				}
			}
			for conn, c := range damaged.Conns {
				for clientSide := range 2 {
					requests, answers := survivors(damaged, conn, clientSide, 8), survivors(damaged, conn, 1-clientSide, 4)
					for key, was := range original {
						if key.client == c.Addrs[clientSide] && key.broker == c.Addrs[1-clientSide] && was[0].outcome == decode.Answered && requests[key.id] && answers[key.id] {
							expected++
							if slices.Contains(got[key], was[0]) {
								found++
							}
						}
					}
				}
			}
		}
		t.Logf("%s: %d of %d whole exchanges", name, found, expected)
		if expected == 0 || found*100 < expected*99 {
			t.Errorf("%s: only %d of %d whole exchanges came out", name, found, expected)
		}
	}
}
