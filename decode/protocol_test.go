package decode_test

import (
	"bytes"
	"fmt"
	"math"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kmsg"

	"kafkatap/decode"
	"kafkatap/internal/testkit/kafkatest"
)

func raw(from decode.Side, text string) step { return step{from: from, data: []byte(text)} }

func framed(from decode.Side, text string) step {
	return step{from: from, data: kafkatest.Frame([]byte(text))}
}

func TestProtocolTraps(t *testing.T) {
	none := decode.Options{}
	t.Run("acks=0 awaits nothing", func(t *testing.T) {
		expect(t, none, true, []step{ask(produce(9, 0, nil), 1), beat(2), beaten(2)}, "no_response_expected 0/9 #1", "answered 12/4 #2")
	})
	t.Run("correlation ids need not rise", func(t *testing.T) {
		expect(t, none, true, []step{beat(math.MaxInt32), beat(0), beat(0), beaten(math.MaxInt32), beaten(0)},
			"answered 12/4 #2147483647", "answered 12/4 #0", "unanswered 12/4 #0")
	})
	t.Run("raw tokens follow SaslHandshake v0", func(t *testing.T) {
		expect(t, none, true, []step{
			ask(&kmsg.SASLHandshakeRequest{Mechanism: "GSSAPI"}, 1), answer(&kmsg.SASLHandshakeResponse{}, 1),
			framed(client, strings.Repeat("k", 5000)), framed(broker, "reply"), framed(client, ""), framed(broker, ""), beat(2), beaten(2),
		}, "answered 17/0 #1", "token 5000", "token 5", "token 0", "token 0", "answered 12/4 #2")
	})
	t.Run("an unknown key is paired, even first", func(t *testing.T) {
		expect(t, none, true, []step{framed(client, "\x27\x0f\x00\x01\x00\x00\x00\x07\x00\x03appbody"), framed(broker, "\x00\x00\x00\x07body"), beat(8), beaten(8)},
			"answered 9999/1 #7", "answered 12/4 #8")
	})
	t.Run("a length that cannot be", func(t *testing.T) {
		expect(t, none, true, []step{beat(1), raw(client, "\xff\xff\xff\xf0junk"), beat(2), beaten(1), beaten(2)},
			"unframed", "gap joined_late 8", "answered 12/4 #1", "answered 12/4 #2")
	})
	t.Run("PROXY headers", func(t *testing.T) {
		for _, header := range []string{
			"PROXY TCP4 192.0.2.1 192.0.2.2 4000 9092\r\n",
			"\r\n\r\n\x00\r\nQUIT\n\x21\x11\x00\x0c\xc0\x00\x02\x01\xc0\x00\x02\x02\x0f\xa0\x23\x84",
		} {
			steps := []step{raw(client, header), beat(1), beaten(1)}
			expect(t, none, true, steps, "answered 12/4 #1")
			var original string
			play(decode.New(decode.Handler{Exchange: func(x *decode.Exchange) { original = x.Conn.OriginalClient.String() }}, none), true, steps)
			if original != "192.0.2.1:4000" {
				t.Errorf("%q: the original client is %s", header, original)
			}
		}
	})
}

func TestRecovery(t *testing.T) {
	none := decode.Options{}
	big := ask(produce(9, 1, kafkatest.Batch(0, bytes.Repeat([]byte("x"), 9000))), 2).data
	written := answer(&kmsg.ProduceResponse{Version: 9}, 2)
	t.Run("a hole inside a frame costs that frame", func(t *testing.T) {
		expect(t, none, true, []step{beat(1), beaten(1), {client, big[:100], 0}, {client, nil, 1000}, {client, big[1100:], 0}, beat(3), written, beaten(3)},
			"answered 12/4 #1", "gap packet_loss 1000", "answered 0/9 #2 partial", "answered 12/4 #3")
	})
	t.Run("a hole over a frame's start", func(t *testing.T) {
		expect(t, none, true, []step{beat(1), beaten(1), {client, nil, 1000}, {client, big[1000:], 0}, beat(3), written, beaten(3)},
			"answered 12/4 #1", "gap packet_loss 1000", fmt.Sprint("gap packet_loss ", len(big)-1000), "request_missed -1/-1 #2", "answered 12/4 #3")
	})
	t.Run("a lost response", func(t *testing.T) {
		expect(t, none, true, []step{beat(1), beat(2), {broker, nil, 16}, beaten(2)}, "gap packet_loss 16", "unanswered 12/4 #1", "answered 12/4 #2")
	})
	t.Run("joined late, with the sides the wrong way round", func(t *testing.T) {
		steps := []step{{client, big[4000:], 0}, written, beat(3), beaten(3)}
		for i := range steps {
			steps[i].from = steps[i].from.Other()
		}
		expect(t, none, false, steps, fmt.Sprint("gap joined_late ", len(big)-4000), "request_missed -1/-1 #2", "answered 12/4 #3")
	})
	t.Run("joined late, at an unknown key", func(t *testing.T) {
		var got transcript
		play(decode.New(got.handler(), none), false, []step{framed(client, "\x27\x0f\x00\x01\x00\x00\x00\x07\x00\x03appbody"), framed(broker, "\x00\x00\x00\x07body"), beat(8)})
		if want := []string{"answered 9999/1 #7", "unanswered 12/4 #8"}; !slices.Equal(got.lines, want) {
			t.Errorf("got %q, want %q", got.lines, want)
		}
	})
	t.Run("a request inside a record is not one", func(t *testing.T) {
		inner := kafkatest.RequestFrame(&kmsg.HeartbeatRequest{Group: "other"}, 99, "another")
		outer := ask(produce(9, 1, kafkatest.Batch(0, inner)), 2).data
		var got transcript
		play(decode.New(got.handler(), none), true, []step{beat(1), {client, nil, 20}, {client, outer[20:], 0}, beat(3)})
		if text := strings.Join(got.lines, "\n"); strings.Contains(text, "#99") || !strings.Contains(text, "#3") {
			t.Error(text)
		}
	})
	t.Run("only the broker's side", func(t *testing.T) {
		listed := &kmsg.MetadataResponse{Version: 4, Brokers: []kmsg.MetadataResponseBroker{{Host: "broker-1.example", Port: 9092}}}
		expect(t, none, false, []step{answer(listed, 5)}, "request_missed -1/-1 #5")
	})
}

func TestLookalikesAreNotKafka(t *testing.T) {
	for name, steps := range map[string][]step{
		"a length, then a protobuf with its own": {framed(client, "\x00\x00\x00\x0b\x08\x12\x92\x01\x06\x08\x01\x10\x02\x18\x03"), framed(broker, "\x00\x00\x00\x05\x08\x13\x9a\x01\x00")},
		"a length, then JSON with its own":       {framed(client, "\x00\x00\x00\x0b{\"code\":11}"), framed(broker, "\x00\x00\x00\x0a{\"code\":0}")},
		"a length that counts itself":            {raw(client, "\x00\x00\x00\x12\x00\x03\x00\x00user\x00bob\x00\x00"), raw(broker, "R\x00\x00\x00\x08\x00\x00\x00\x00")},
		"framed Thrift":                          {framed(client, "\x80\x01\x00\x01\x00\x00\x00\x04ping\x00\x00\x00\x01\x00")},
		"zeros":                                  {framed(client, strings.Repeat("\x00", 20)), framed(broker, strings.Repeat("\x00", 8))},
		"HTTP":                                   {raw(client, "GET / HTTP/1.1\r\n\r\n"), raw(broker, "HTTP/1.1 200 OK\r\n\r\n")},
	} {
		t.Run(name, func(t *testing.T) {
			expect(t, decode.Options{}, true, steps)
			expect(t, decode.Options{}, false, steps)
		})
	}
}

func TestLimits(t *testing.T) {
	t.Run("frame size", func(t *testing.T) {
		large := ask(&kmsg.HeartbeatRequest{Group: strings.Repeat("g", 2000)}, 2)
		expect(t, decode.Options{MaxFrameBytes: 1000}, true, []step{beat(1), large, beat(3)},
			"gap limit 0", fmt.Sprint("gap limit ", len(large.data)), "unanswered 12/4 #1", "unanswered 12/4 #3")
		expect(t, decode.Options{MaxFrameBytes: 1000}, true, []step{large, beat(3)},
			"gap limit 0", fmt.Sprint("gap limit ", len(large.data)), "unanswered 12/4 #3")
	})
	t.Run("waiting requests", func(t *testing.T) {
		expect(t, decode.Options{MaxWaiting: 2}, true, []step{beat(1), beat(2), beat(3), beaten(2), beaten(3)},
			"gap limit 0", "unanswered 12/4 #1", "answered 12/4 #2", "answered 12/4 #3")
	})
	t.Run("buffered bytes", func(t *testing.T) {
		large := answer(&kmsg.SyncGroupResponse{MemberAssignment: make([]byte, 20000)}, 1)
		expect(t, decode.Options{MaxBufferedBytes: 10000}, true, []step{ask(&kmsg.SyncGroupRequest{}, 1), large, beat(2), beaten(2)},
			fmt.Sprint("gap limit ", len(large.data)-4), "answered 14/0 #1 partial", "answered 12/4 #2")
	})
}

func allocatedBy(work func()) uint64 {
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	work()
	runtime.ReadMemStats(&after)
	return after.TotalAlloc - before.TotalAlloc
}

func TestMemoryFollowsWhatIsKept(t *testing.T) {
	segments := func() int { return 1448 }
	for name, steps := range map[string][]step{
		"a claim of 2 GiB":   {beat(1), raw(broker, "\x7f\xff\xff\xff\x00\x00\x00\x01")},
		"a claim of 100 MiB": {beat(1), raw(broker, "\x06\x40\x00\x00\x00\x00\x00\x01"+strings.Repeat("x", 5000))},
		"32 MiB of records":  split([]step{ask(produce(9, 1, slices.Repeat(kafkatest.Batch(0, make([]byte, 1<<20)), 32)), 1)}, segments),
	} {
		if used := allocatedBy(func() { play(decode.New(decode.Handler{}, decode.Options{}), true, steps) }); used > 256<<10 {
			t.Errorf("%s took %d bytes", name, used)
		}
	}
}

func FuzzStreams(f *testing.F) {
	f.Add(beat(1).data, beaten(1).data, uint8(0), true)
	f.Add(ask(produce(9, 1, slices.Repeat(kafkatest.Batch(0, []byte("value")), 40)), 1).data, answer(&kmsg.ProduceResponse{Version: 9}, 1).data, uint8(9), false)
	f.Add(ask(&kmsg.FetchRequest{Version: 11}, 1).data, answer(&kmsg.FetchResponse{Version: 11, Topics: []kmsg.FetchResponseTopic{{
		Partitions: []kmsg.FetchResponseTopicPartition{{RecordBatches: slices.Repeat(kafkatest.Batch(0, []byte("value")), 40)}},
	}}}, 1).data, uint8(200), true)
	f.Add([]byte("PROXY UNKNOWN\r\n"), []byte("\x15\x03\x03"), uint8(1), true)
	f.Fuzz(func(t *testing.T, requests, responses []byte, piece uint8, fromStart bool) {
		var parser decode.Parser
		sent, accounted := 2*(len(requests)+len(responses)), 0
		d := decode.New(decode.Handler{Exchange: func(x *decode.Exchange) {
			if !x.Request.Partial && !x.Response.Partial {
				accounted += x.Request.Size + x.Response.Size
			}
			_, _ = parser.Request(x)
			_, _ = parser.Response(x)
		}}, decode.Options{})
		both := []step{{from: client, data: requests}, {from: broker, data: responses}}
		steps := slices.Concat(both, []step{{from: decode.Side(piece % 2), hole: int64(piece)}}, both)
		play(d, fromStart, split(steps, func() int { return int(piece) + 1 }))
		if accounted > sent {
			t.Errorf("%d bytes came out of %d", accounted, sent)
		}
	})
}

func TestAnyClientIDIsRecognised(t *testing.T) {
	for _, id := range []string{"\x1b]0;title\x07", "a\rb\x00c", "\xff\xfe\x01", strings.Repeat("long", 500)} {
		for _, request := range []kmsg.Request{&kmsg.ApiVersionsRequest{}, produce(9, 1, kafkatest.Batch(0, []byte("value")))} {
			steps := []step{{from: client, data: kafkatest.RequestFrame(request, 1, id)}}
			want := fmt.Sprintf("unanswered %d/%d #1", request.Key(), request.GetVersion())
			for fromStart, input := range map[bool][]step{true: split(steps, func() int { return 13 }), false: steps} {
				var got transcript
				play(decode.New(got.handler(), decode.Options{}), fromStart, input)
				if !slices.Equal(got.lines, []string{want}) {
					t.Errorf("%.20q, from the start %t: %q", id, fromStart, got.lines)
				}
			}
		}
	}
}

func TestTokensWithoutTheirHandshakeStayTokens(t *testing.T) {
	handshake := ask(&kmsg.SASLHandshakeRequest{Mechanism: "PLAIN"}, 2).data
	lost := []step{beat(1), beaten(1), {client, handshake[:6], 0}, {client, nil, int64(len(handshake) - 6)}, answer(&kmsg.SASLHandshakeResponse{}, 2)}
	before := []string{"answered 12/4 #1", fmt.Sprint("gap packet_loss ", len(handshake)-6), "request_missed -1/-1 #2", "unframed"}
	// As a header, this has the password for its client id.
	plain := "\x00service\x000" + strings.Repeat("s", 63)
	for token, reply := range map[string]string{
		plain: "", "n,,n=carol,r=nonce": "r=noncemore,s=salt,i=4096", "n,,\x01auth=Bearer " + strings.Repeat("j", 30000): "",
		"\x60\x82\x02\x00\x06\x09\x2a\x86\x48\x86" + strings.Repeat("k", 20000): "reply",
	} {
		expect(t, decode.Options{}, true, slices.Concat(lost, []step{framed(client, token), framed(broker, reply), beat(3), beaten(3)}),
			slices.Concat(before, []string{fmt.Sprint("token ", len(reply)), "answered 12/4 #3"})...)
	}
	t.Run("only the broker's side", func(t *testing.T) {
		listed := &kmsg.MetadataResponse{Version: 4, Brokers: []kmsg.MetadataResponseBroker{{Host: "broker-1.example", Port: 9092}}}
		expect(t, decode.Options{}, true, []step{answer(listed, 1), framed(broker, "v=signature"), answer(listed, 2)},
			"request_missed -1/-1 #1", "unframed", "request_missed -1/-1 #2")
	})
	t.Run("joined among them", func(t *testing.T) {
		expect(t, decode.Options{}, false, []step{framed(client, plain), beat(3), beaten(3)}, fmt.Sprint("gap joined_late ", 4+len(plain)), "answered 12/4 #3")
	})
}

func TestARequestCutShortEndsTheTokens(t *testing.T) {
	cut := beat(2).data
	expect(t, decode.Options{}, true, []step{
		ask(&kmsg.SASLHandshakeRequest{Mechanism: "PLAIN"}, 1), answer(&kmsg.SASLHandshakeResponse{}, 1), framed(client, "\x00a\x00b"), framed(broker, ""),
		{client, cut[:15], 0}, {client, nil, int64(len(cut) - 15)}, beaten(2),
	}, "answered 17/0 #1", "token 4", "token 0", fmt.Sprint("gap packet_loss ", len(cut)-15), "answered 12/4 #2 partial")
}

func TestOnlyAGapSinceTheLastAnswerExcusesTheBroker(t *testing.T) {
	lost := []step{beat(1), {broker, nil, 16}, beat(2)}
	for want, steps := range map[bool][]step{true: lost, false: slices.Concat(lost, []step{beaten(2), beat(3)})} {
		got := !want
		play(decode.New(decode.Handler{Notice: func(n *decode.Notice) { got = n.Lossy }}, decode.Options{}), true, steps)
		if got != want {
			t.Errorf("after %d steps, Lossy is %t", len(steps), got)
		}
	}
}
