package decode_test

import (
	"bytes"
	"fmt"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"

	"kafkatap/decode"
	"kafkatap/decode/stream"
	"kafkatap/internal/testkit/kafkatest"
)

func TestWaitingIsAnnouncedOnceAndInTime(t *testing.T) {
	poll := ask(&kmsg.FetchRequest{Version: 12, MaxWaitMillis: 5000}, 1)
	big := ask(produce(9, 1, kafkatest.Batch(0, make([]byte, 9000))), 2).data
	for name, test := range map[string]struct {
		// first is sent at once, and later after 8 s.
		first, later []step
		want         []string
	}{
		"answered":             {first: []step{beat(1), beaten(1)}},
		"acks=0":               {first: []step{ask(produce(9, 0, nil), 1)}},
		"a heartbeat":          {first: []step{beat(1)}, want: []string{"#1 at 1s"}},
		"a long poll":          {first: []step{poll}, want: []string{"#1 at 6s"}},
		"behind a long poll":   {first: []step{poll, beat(2)}, want: []string{"#1 at 6s", "#2 at 6s"}},
		"half, and then whole": {first: []step{beat(1), beaten(1), {client, big[:3000], 0}}, later: []step{{client, big[3000:], 0}}, want: []string{"#2 at 1s"}},
	} {
		var got []string
		var elapsed time.Duration
		scene := kafkatest.NewScene(decode.New(decode.Handler{Notice: func(n *decode.Notice) {
			if n.Kind == decode.Waiting {
				got = append(got, fmt.Sprintf("#%d at %v", n.Request.CorrelationID, elapsed))
			}
		}}, decode.Options{}))
		conn := scene.Dial("app", "10.0.0.2:9092")
		for _, steps := range [][]step{test.first, test.later} {
			for _, s := range steps {
				conn.Data(s.from, s.data, scene.Mark())
			}
			for range 16 {
				elapsed += time.Second / 2
				scene.Wait(time.Second / 2)
			}
		}
		if !slices.Equal(got, test.want) {
			t.Errorf("%s: got %q, want %q", name, got, test.want)
		}
	}
}

// The proxy ticks from a goroutine of its own.
func TestTicksMayOverlapTheStreams(t *testing.T) {
	var mu sync.Mutex
	over := map[*decode.Conn]bool{}
	d := decode.New(decode.Handler{Notice: func(n *decode.Notice) {
		mu.Lock()
		defer mu.Unlock()
		if n.Conn != nil && over[n.Conn] {
			t.Errorf("notice %d came after the close", n.Kind)
		}
		over[n.Conn] = n.Kind == decode.Closed
	}}, decode.Options{})
	steps := []step{beat(1), beaten(1), beat(2)}
	var streams sync.WaitGroup
	for range 4 {
		streams.Go(func() {
			for range 500 {
				play(d, true, steps)
				d.Tick(time.Unix(100, 0))
			}
		})
	}
	streams.Wait()
}

// conclude plays a conversation that ends as given, and lists its exchanges and violations.
func conclude(options decode.Options, end stream.Ending, steps ...step) (lines []string) {
	d := decode.New(decode.Handler{
		Exchange: func(x *decode.Exchange) {
			line := fmt.Sprintf("%s #%d", x.Outcome, x.CorrelationID)
			if x.Unfinished {
				line += fmt.Sprint(" of ", x.Request.Size)
			}
			lines = append(lines, line)
		},
		Notice: func(n *decode.Notice) {
			if name := map[decode.NoticeKind]string{decode.OutOfOrder: "overtaken", decode.Abandoned: "abandoned"}[n.Kind]; name != "" {
				lines = append(lines, fmt.Sprintf("%s #%d", name, n.Request.CorrelationID))
			}
		},
	}, options)
	s := d.Open(decode.Info{Addrs: addrs, FromStart: true}, decode.Mark{})
	for _, next := range steps {
		if next.data == nil {
			s.Gap(next.from, next.hole, stream.PacketLoss, decode.Mark{})
		} else {
			s.Data(next.from, next.data, decode.Mark{})
		}
	}
	s.Close(decode.End{How: end}, decode.Mark{})
	return lines
}

func TestBrokenConversations(t *testing.T) {
	big := ask(produce(9, 1, kafkatest.Batch(0, bytes.Repeat([]byte("x"), 9000))), 2).data
	start := step{client, big[:3000], 0}
	unfinished := fmt.Sprint("unanswered #2 of ", len(big))
	none := decode.Options{}
	written := func(id int32) step { return answer(&kmsg.ProduceResponse{Version: 9}, id) }
	for name, test := range map[string]struct{ got, want []string }{
		"only the start":     {conclude(none, stream.Closed, start), []string{unfinished}},
		"above the limit":    {conclude(decode.Options{MaxFrameBytes: 5000}, stream.Closed, beat(1), beaten(1), start), []string{"answered #1", unfinished}},
		"the capture's end":  {conclude(none, stream.Abandoned, start), nil},
		"the capture's loss": {conclude(none, stream.Closed, start, step{client, nil, 100}), nil},
		"left for the next":  {conclude(none, stream.Closed, start, beat(3), beaten(3)), []string{"abandoned #2", unfinished, "answered #3"}},
		"swapped":            {conclude(none, stream.Closed, beat(1), beat(2), beaten(2), beaten(1)), []string{"overtaken #1", "answered #2", "answered #1"}},
		"after a gap":        {conclude(none, stream.Closed, beat(1), beat(2), step{broker, nil, 16}, beaten(2)), []string{"unanswered #1", "answered #2"}},
		"acks=0 is answered": {conclude(none, stream.Closed, ask(produce(9, 0, nil), 1), written(1), written(7)), []string{"no_response_expected #1", "request_missed #7"}},
	} {
		if !slices.Equal(test.got, test.want) {
			t.Errorf("%s: got %q, want %q", name, test.got, test.want)
		}
	}
}
