package capture_test

import (
	"bytes"
	"math/rand/v2"
	"slices"
	"testing"

	"kafkatap/capture"
	"kafkatap/internal/testkit/reshape"
)

// These have SYNs and none, refusals, resets and real reordering among them.
var recordings = []string{"sasl", "mismatch", "zookeeper-era", "old-cluster", "rejected", "admin"}

const seeds = 10

func TestEveryShapeGivesTheSameStreams(t *testing.T) {
	for i, name := range recordings {
		recording := load(t, name)
		for seed := range uint64(seeds) {
			shape := reshape.Lossless(seed*100 + uint64(i))
			c := recording.Reshape(shape)
			got, stats := read(t, capture.Options{}, c.File)
			checkStreams(t, c, got, true)
			if shape.FragmentSize == 0 {
				checkCausality(t, c, got)
			}
			expect(t, "skipped", stats.Skipped, capture.Skipped{})
			if t.Failed() {
				t.Fatalf("%s as %+v", name, shape)
			}
		}
	}
}

func TestWhatSurvivesLossIsDeliveredInItsPlace(t *testing.T) {
	for i, name := range recordings {
		recording := load(t, name)
		for seed := range uint64(seeds) {
			random := rand.New(rand.NewPCG(seed, uint64(i)))
			shape := reshape.Shape{
				Seed: seed, WrapSequence: true, Reorder: 0.1 * float64(random.IntN(2)), SegmentSize: 200 * random.IntN(2),
				Drop: []float64{0, 0.01, 0.2}[random.IntN(3)], Start: random.IntN(len(recording.Packets)) * random.IntN(2),
				SnapLength: []int{0, 0, 96}[random.IntN(3)],
			}
			c := recording.Reshape(shape)
			got, _ := read(t, capture.Options{}, c.File)
			checkStreams(t, c, got, false)
			again, _ := read(t, capture.Options{}, c.File)
			expect(t, "the same calls on a second run", slices.Equal(got.log, again.log), true)
			if t.Failed() {
				t.Fatalf("%s as %+v", name, shape)
			}
		}
	}
}

// streamOf returns the first stream of a connection, and the side that is its Addrs[0].
func streamOf(conn reshape.Conn, got *recorder) (*recorded, capture.Side) {
	for _, s := range got.streams {
		for _, side := range []capture.Side{capture.Dialer, capture.Listener} {
			if s.info.Addrs[side] == conn.Addrs[0] && s.info.Addrs[side.Other()] == conn.Addrs[1] {
				return s, side
			}
		}
	}
	return &recorded{}, 0
}

// checkStreams wants exactly the surviving bytes, with gaps of the right size between.
func checkStreams(t *testing.T, c *reshape.Capture, got *recorder, lossless bool) {
	t.Helper()
	for id, conn := range c.Conns {
		s, flip := streamOf(conn, got)
		for side, sent := range conn.Sent {
			at, survived, delivered := 0, 0, 0
			for i := len(sent) - 1; i >= 0; i-- {
				if c.Survived(id, side, i, i+1) {
					at, survived = i, survived+1
				}
			}
			for _, call := range s.calls {
				switch {
				case call.from^flip != capture.Side(side):
				case call.data == nil && lossless:
					t.Errorf("%v: a gap of %d at %d", conn.Addrs, call.gap, at)
				case call.data == nil && delivered > 0:
					at += int(call.gap)
				case !bytes.HasPrefix(sent[min(at, len(sent)):], call.data):
					t.Errorf("%v side %d: wrong bytes at %d, from packet %d", conn.Addrs, side, at, call.at.Packet)
					return
				default:
					at, delivered = at+len(call.data), delivered+len(call.data)
				}
			}
			if delivered != survived {
				t.Errorf("%v side %d: %d bytes delivered of the %d captured", conn.Addrs, side, delivered, survived)
			}
		}
	}
}

// checkCausality wants each segment under its own mark, after all that it acknowledges.
func checkCausality(t *testing.T, c *reshape.Capture, got *recorder) {
	t.Helper()
	for _, s := range got.streams {
		var acked [2]uint32
		var heard [2]bool
		for _, call := range s.calls {
			p := c.Packets[call.at.Packet-1]
			if !bytes.HasSuffix(p.Payload, call.data) || !p.Time.Equal(call.at.Time) {
				t.Errorf("packet %d is not the one that was delivered under its number", call.at.Packet)
			}
			if heard[call.from] && int32(acked[call.from]-p.Seq) > 0 && s.info.FromStart {
				t.Errorf("packet %d came after data that acknowledges it", call.at.Packet)
			}
			acked[call.from.Other()], heard[call.from.Other()] = p.Ack, true
		}
	}
}
