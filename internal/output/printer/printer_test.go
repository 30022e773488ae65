package printer

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"reflect"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"kafkatap/decode/event"
	"kafkatap/internal/testkit/replay"
)

var start = time.Date(2026, 1, 2, 3, 4, 5, 6000, time.UTC)

func printed(options Options, feed func(*Printer)) string {
	var out strings.Builder
	p := NewPrinter(&out, options)
	feed(p)
	p.End()
	return out.String()
}

func refusal(clientID string) *event.Event {
	return &event.Event{
		Time: start, Level: event.Warn, Kind: event.APIError, Origin: event.Origin{Conn: 3, Packet: 7, ClientID: clientID, BrokerID: event.Some[int32](0)},
		Call: event.Call{API: "Produce"}, Problem: event.Problem{Error: "CORRUPT_MESSAGE"},
	}
}

func TestFormats(t *testing.T) {
	one := func(p *Printer) { p.Event(refusal("app")) }
	const text = "2026-01-02 03:04:05.000 WARN  api_error           broker 0 told app CORRUPT_MESSAGE on Produce  [conn 3, packet 7]\n"
	if got := printed(Options{}, one); got != text {
		t.Errorf("text: %q", got)
	}
	const line = `{"level":"warn","ts":"2026-01-02T03:04:05.000006000Z","event":"api_error","msg":"broker 0 told app CORRUPT_MESSAGE on Produce",` +
		`"conn":3,"broker_id":0,"client_id":"app","packet":7,"api":"Produce","error":"CORRUPT_MESSAGE"}` + "\n"
	if got := printed(Options{JSON: true}, one); got != line {
		t.Errorf("JSON: %s", got)
	}
	if got := printed(Options{Colour: true}, one); !strings.Contains(got, "\x1b[33mWARN") {
		t.Errorf("colour: %q", got)
	}
}

func TestWireTextStaysText(t *testing.T) {
	const hostile = "a\x1b[2J\n\r\x7f\u009b\u202e\U000e0041é"
	for _, options := range []Options{{}, {JSON: true}} {
		got := printed(options, func(p *Printer) { p.Event(refusal(hostile + "\xff")) })
		if strings.ContainsAny(got[:len(got)-1], "\x1b\n\r\x7f\u009b\u202e\U000e0041") || strings.Contains(got, "\xff") || !strings.Contains(got, "é") {
			t.Errorf("%+v: %q", options, got)
		}
		var back event.Event
		if options.JSON && (json.Unmarshal([]byte(got), &back) != nil || back.ClientID != hostile+"\ufffd") {
			t.Errorf("the client id came back as %q", back.ClientID)
		}
	}
}

func TestJSONHoldsEveryField(t *testing.T) {
	for _, name := range []string{"leader-move", "rebalance", "kraft-failover", "sasl"} {
		events := replay.Events(t, replay.File(t, name))
		lines := json.NewDecoder(strings.NewReader(printed(Options{JSON: true}, func(p *Printer) {
			for _, e := range events {
				p.Event(e)
			}
		})))
		lines.DisallowUnknownFields()
		for _, want := range events {
			var got event.Event
			if err := lines.Decode(&got); err != nil {
				t.Fatal(err)
			}
			want.Msg, want.Time, want.Arguments, got.Arguments = want.Message(), want.Time.UTC(), event.Body{}, event.Body{}
			if !reflect.DeepEqual(&got, want) {
				t.Fatalf("%s:\n got %+v\nwant %+v", name, got, *want)
			}
		}
	}
}

func TestFloodsFoldAboveDebug(t *testing.T) {
	flood := func(p *Printer) {
		for range 1000 {
			p.Event(refusal("app"))
		}
		p.Event(refusal("other"))
		p.Tick(start.Add(foldWindow))
		p.Event(refusal("app"))
	}
	got := printed(Options{JSON: true, Level: event.Info}, flood)
	if strings.Count(got, "\n") != foldAfter+3 || strings.Count(got, `"count":990`) != 1 {
		t.Errorf("folded:\n%s", got)
	}
	if n := strings.Count(printed(Options{}, flood), "\n"); n != 1002 {
		t.Errorf("%d lines at debug", n)
	}
}

// flaky fails while it is broken.
type flaky struct {
	bytes.Buffer
	broken atomic.Bool
}

func (f *flaky) Write(b []byte) (int, error) {
	if f.broken.Load() {
		return 0, errors.New("no space left on device")
	}
	return f.Buffer.Write(b)
}

func settle(p *Printer) {
	for p.Flush(); p.writer.waiting.Load() > 0; {
		time.Sleep(time.Millisecond)
	}
}

func TestLossyPrinterCountsWhatItLoses(t *testing.T) {
	t.Run("a full disk", func(t *testing.T) {
		var out flaky
		out.broken.Store(true)
		p := NewPrinter(&out, Options{Lossy: true})
		p.Event(refusal("lost"))
		p.Event(refusal("lost"))
		settle(p)
		out.broken.Store(false)
		p.Event(refusal("kept"))
		settle(p)
		p.End()
		if !strings.Contains(out.String(), "kept") || !strings.Contains(out.String(), "2 events could not be printed") {
			t.Error(out.String())
		}
	})
	t.Run("a reader that stalls", func(t *testing.T) {
		const sent = 200_000
		reader, pipe := io.Pipe()
		p := NewPrinter(pipe, Options{Lossy: true})
		for range sent {
			p.Event(refusal("app"))
		}
		all := make(chan []byte)
		go func() {
			text, _ := io.ReadAll(reader)
			all <- text
		}()
		settle(p)
		p.End()
		pipe.Close()
		text := <-all
		if arrived := int64(bytes.Count(text, []byte("api_error"))); p.Dropped() == 0 || arrived+p.Dropped() != sent || !bytes.Contains(text, []byte(" gap ")) {
			t.Errorf("%d arrived and %d were dropped, of %d", arrived, p.Dropped(), sent)
		}
	})
}

func TestAFoldKeepsItsBytes(t *testing.T) {
	got := printed(Options{JSON: true, Level: event.Info}, func(p *Printer) {
		for range foldAfter + 2 {
			p.Event(&event.Event{Time: start, Level: event.Warn, Kind: event.Gap, Problem: event.Problem{Bytes: event.Some[int64](7)}})
		}
		p.Event(&event.Event{Time: start, Level: event.Warn, Kind: event.Gap})
	})
	if !strings.Contains(got, `"count":3,"bytes":14`) {
		t.Error(got)
	}
}

func TestImpactsAreNeverFolded(t *testing.T) {
	const count = 3 * foldAfter
	got := printed(Options{Level: event.Info}, func(p *Printer) {
		for range count {
			p.Event(&event.Event{Time: start, Level: event.Warn, Kind: event.Impact, Msg: "shop is stuck."})
		}
	})
	if strings.Count(got, "shop is stuck.\n") != count {
		t.Error(got)
	}
}

func TestAClientsRepeatedNegotiationFolds(t *testing.T) {
	got := printed(Options{Level: event.Info}, func(p *Printer) {
		negotiate := func(msg, address, version string, apis event.Lists) {
			e := &event.Event{Time: start, Level: event.Info, Kind: event.VersionNegotiation, Msg: msg}
			e.ClientID = "shop"
			e.Client = address
			e.SoftwareVersion = version
			e.APIs = apis
			p.Event(e)
			p.Tick(start.Add(time.Minute))
		}
		negotiate("first", "10.0.0.1:1", "1.0", nil)
		negotiate("again", "10.0.0.1:2", "1.0", nil)
		negotiate("new broker", "10.0.0.1:3", "1.0", event.Lists{})
		negotiate("other host", "10.0.0.2:1", "1.0", nil)
		negotiate("upgraded", "10.0.0.1:4", "2.0", nil)
		negotiate("again", "10.0.0.1:5", "1.0", nil)
	})
	var messages []string
	for line := range strings.Lines(got) {
		_, msg, _ := strings.Cut(strings.TrimSpace(line), "version_negotiation ")
		messages = append(messages, msg)
	}
	if got := strings.Join(messages, ", "); got != "first, new broker, other host, upgraded, again (and 1 more like it)" {
		t.Error(got)
	}
}
