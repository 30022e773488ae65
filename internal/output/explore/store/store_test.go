package store

import (
	"bytes"
	"encoding/hex"
	"errors"
	"io"
	"math"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"kafkatap"
	"kafkatap/capture"
	"kafkatap/decode"
	"kafkatap/decode/event"
	"kafkatap/internal/output/filter"
	"kafkatap/internal/testkit/kafkatest"
	"kafkatap/internal/testkit/replay"
)

// filling stores a recording, and keeps a copy of each event.
type filling struct {
	event.Func
	pending *decode.Exchange
}

func (f *filling) Frames(x *decode.Exchange) { f.pending = x }

func (*filling) ZooKeeperFrames(*decode.Exchange) {}

func readInto(t *testing.T, name string, options kafkatap.Options, use func(*event.Event, *decode.Exchange)) {
	t.Helper()
	f := &filling{}
	f.Func = func(e *event.Event) {
		if e.Kind == event.Exchange {
			use(e, f.pending)
		} else {
			use(e, nil)
		}
	}
	options.KeyLog = replay.Path("tls.keylog")
	if _, err := kafkatap.New(f, options).Read(t.Context(), []string{replay.Path(name + ".pcap")}, capture.Options{}); err != nil {
		t.Fatal(err)
	}
}

func newStore(t *testing.T, options Options) *Store {
	t.Helper()
	s, err := New(options)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(s.Close)
	return s
}

// filled returns a recording's store, and its events with their bodies.
func filled(t *testing.T, name string, options Options) (s *Store, events []*event.Event) {
	t.Helper()
	s = newStore(t, options)
	readInto(t, name, kafkatap.Options{Bodies: true, Records: options.Records}, func(e *event.Event, x *decode.Exchange) {
		s.Add(e, x)
		events = append(events, e.Clone())
	})
	return s, events
}

func jsonOf(t *testing.T, e *event.Event) string {
	t.Helper()
	encoded, err := new(event.Encoder).Append(nil, e)
	if err != nil {
		t.Fatal(err)
	}
	return string(encoded)
}

func load(t *testing.T, r *Reader, index int) (*event.Event, *Exchange) {
	t.Helper()
	e, err := r.Event(int64(index + 1))
	if err != nil {
		t.Fatal(err)
	}
	x, err := r.Exchange()
	if err != nil {
		t.Fatal(err)
	}
	return e, x
}

func TestEveryEventComesBackWithTheBodiesThatReadPrints(t *testing.T) {
	names := replay.Names()
	if kafkatest.RaceDetector {
		names = names[:1]
	}
	for _, name := range names {
		s, events := filled(t, name, Options{Records: name == "transactions"})
		r := s.NewReader()
		for i, want := range events {
			got, _ := load(t, r, i)
			if jsonOf(t, got) != jsonOf(t, want) {
				t.Fatalf("%s:\n got %s\nwant %s", name, jsonOf(t, got), jsonOf(t, want))
			}
		}
	}
}

// Large frames reach the store skimmed, and must get their true offsets back.
func TestKeptBytesAreWhereTheyWereOnTheWire(t *testing.T) {
	for _, name := range []string{"transactions", "old-cluster", "new-groups"} {
		s, _ := filled(t, name, Options{})
		r := s.NewReader()
		index := 0
		readInto(t, name, kafkatap.Options{Frames: true}, func(e *event.Event, _ *decode.Exchange) {
			_, x := load(t, r, index)
			index++
			if x == nil {
				return
			}
			for f, dump := range map[*Frame]string{&x.Request: e.RequestHex, &x.Response: e.ResponseHex} {
				wire, _ := hex.DecodeString(dump)
				if len(f.Bytes) != len(wire) {
					t.Errorf("%s, packet %d: %d bytes, want %d", name, e.Packet, len(f.Bytes), len(wire))
					return
				}
				for _, span := range f.Kept {
					for at := span.From; at < span.To; at++ {
						if f.Bytes[at] != wire[at] && f.Bytes[at] != '*' {
							t.Errorf("%s, packet %d: byte %d differs", name, e.Packet, at)
							return
						}
					}
				}
			}
		})
	}
}

func TestTheFilesHoldNoSecretAndRecordsOnlyIfAsked(t *testing.T) {
	for _, c := range []struct {
		recording, text string
		records, want   bool
	}{
		{"sasl", "test-password", true, false}, {"admin", "test-password", true, false},
		{"old-cluster", "payload-marker", false, false}, {"transactions", "payload-marker", false, false}, {"old-cluster", "payload-marker", true, true},
	} {
		s, _ := filled(t, c.recording, Options{Records: c.records})
		file := s.views()[0].data
		data, _ := io.ReadAll(io.NewSectionReader(file, 0, math.MaxInt64))
		if len(data) == 0 || !bytes.Contains(replay.File(t, c.recording), []byte(c.text)) || bytes.Contains(data, []byte(c.text)) != c.want {
			t.Errorf("%+v does not hold for %d bytes", c, len(data))
		}
		if info, _ := file.Stat(); info.Mode().Perm() != 0o600 && os.PathSeparator == '/' {
			t.Errorf("the mode is %v", info.Mode())
		}
	}
}

func TestTheRecordsOfAMalformedWriteAreNotKept(t *testing.T) {
	var write decode.Exchange
	var e *event.Event
	readInto(t, "leader-move", kafkatap.Options{}, func(seen *event.Event, x *decode.Exchange) {
		if x != nil && seen.API == "Produce" {
			write = *x
			write.Request.Raw = slices.Clone(x.Request.Raw)
			write.Response = decode.Frame{}
			e = seen.Clone()
		}
	})
	whole := write.Request.Raw
	if !bytes.Contains(whole, []byte("payload-marker")) {
		t.Fatal("the write has no payload")
	}
	var b blanker
	for end := write.Request.HeaderSize; end <= len(whole); end++ {
		write.Request.Raw = whole[:end]
		write.Request.Size = end + 4
		kept := b.appendFrames(nil, e, &write)
		if bytes.Contains(kept, []byte("widget")) {
			t.Fatalf("cut at %d: %q", end, kept)
		}
		new(Exchange).read(kept, e, nil)
	}
}

func search(t *testing.T, s *Store, expression string, period Period) (*Query, []int64) {
	t.Helper()
	q, err := s.NewQuery(expression, period)
	for done := false; err == nil && !done; {
		done, err = q.Search(0)
	}
	if err != nil {
		t.Fatalf("%s: %v", expression, err)
	}
	return q, slices.Collect(q.From(0))
}

func TestAQueryFindsWhatTheFilterOfReadFinds(t *testing.T) {
	s, events := filled(t, "broker-crash", Options{Records: true})
	middle := events[len(events)/2].Time
	for _, expression := range []string{
		`api == "Produce" && latency_ms > 5`, `latency_ms <= 2.5 or records >= 1`, `latency_ms != 1`, `not (latency_ms > 5)`, `latency_ms == nil`, `5 < latency_ms`,
		`records`, `records == 0`, `packet in [100, 101, 102, 103, 104, 105, 106, 107] || request_packet < 90`, `conn not in [1, 2]`, `correlation_id in 3..5`,
		`errors || outcome == "unanswered"`, `api not in ["Fetch"]`, `!(api in ["Fetch"])`, `"shipments" in topics`, `level >= "warn"`, `broker_id == 2`,
		`client endsWith "2"`, `client == "` + events[len(events)/2].Client + `"`, `client == nil`,
		`request_bytes > response_bytes`, `ts > "` + middle.Format(time.RFC3339Nano) + `"`, `partitions.offset > 20`,
		`request.topics.partitions.fetch_offset > 20`, `let n = records; n > 0 && conn > 1`, `key contains "1"`, `msg contains "broker 1"`,
		`api == "Produce" || not (int(client_id) > 0)`,
	} {
		f, err := filter.New(filter.Options{Expression: expression})
		if err != nil {
			t.Fatal(err)
		}
		var want []int64
		for i, e := range events {
			if f.Match(e) {
				want = append(want, int64(i+1))
			}
		}
		q, got := search(t, s, expression, Always)
		if !slices.Equal(got, want) || len(want) == 0 || len(want) == len(events) || (q.Failures > 0) != (f.Notes() != nil) {
			t.Fatalf("%s: %d matches and %d failures, want %d of %d", expression, len(got), q.Failures, len(want), len(events))
		}
		at := len(want) / 2
		if q.Position(want[at]) != at || !slices.Equal(slices.Collect(q.From(at)), want[at:]) {
			t.Errorf("%s: match %d is at %d", expression, at, q.Position(want[at]))
		}
	}
}

func TestLargeEventsDoNotStretchTheWindow(t *testing.T) {
	const window = 1 << 20
	s := newStore(t, Options{WindowBytes: window})
	for range 20 {
		s.Add(&event.Event{Kind: event.Gap, Msg: strings.Repeat("x", window/3)}, nil)
	}
	if extent := s.Extent(); s.size() > window || extent.Next-extent.First != 2 {
		t.Errorf("%d bytes for %+v", s.size(), extent)
	}
}

func TestAWindowKeepsTheNewestEventsWithinItsSize(t *testing.T) {
	const window, count = 1 << 20, 30_000
	s := newStore(t, Options{WindowBytes: window})
	running, _ := search(t, s, `packet > 0`, Always)
	for n := range int64(count) {
		s.Add(&event.Event{Kind: event.Exchange, Time: time.Unix(n+1, 0), Origin: event.Origin{Packet: uint64(n + 1), ClientID: strings.Repeat("c", 50)}}, nil)
		if n%1000 == 0 {
			_, _ = running.Search(time.Hour)
		}
	}
	var size int64
	for _, v := range s.views() {
		size += v.size()
	}
	extent := s.Extent()
	if size > window+window/100 || size < window*3/4 || extent.Next != count+1 {
		t.Errorf("%d bytes for %+v", size, extent)
	}
	if _, err := s.NewReader().Event(extent.First - 1); !errors.Is(err, ErrGone) {
		t.Errorf("an event before the window gives %v", err)
	}
	_, _ = running.Search(time.Hour)
	var counted int64
	for _, interval := range running.Timeline().Intervals {
		counted += interval.Exchanges
	}
	if ids := slices.Collect(running.From(0)); ids[0] != extent.First || int64(len(ids)) != extent.Next-extent.First || counted != int64(len(ids)) {
		t.Errorf("%d matches from %d, and %d in the timeline, for %+v", len(ids), ids[0], counted, extent)
	}
	if _, ids := search(t, s, "", Period{(count - 2) * 1e9, (count - 1) * 1e9}); !slices.Equal(ids, []int64{count - 2, count - 1}) {
		t.Errorf("the period has %v", ids)
	}
}

func TestSteadyTrafficAllocatesNothing(t *testing.T) {
	if kafkatest.RaceDetector {
		t.Skip("the race detector allocates")
	}
	s := newStore(t, Options{})
	measured := map[string]bool{}
	readInto(t, "healthy", kafkatap.Options{}, func(e *event.Event, x *decode.Exchange) {
		if x == nil || e.Records.Value == 0 || measured[e.API] {
			return
		}
		measured[e.API] = true
		if allocations := testing.AllocsPerRun(5000, func() { s.Add(e, x) }); allocations > 0 {
			t.Errorf("%s allocates %v times", e.API, allocations)
		}
	})
	if !measured["Produce"] || !measured["Fetch"] {
		t.Errorf("measured %v", measured)
	}
}
