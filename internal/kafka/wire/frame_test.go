package wire

import (
	"bytes"
	"testing"

	"github.com/twmb/franz-go/pkg/kmsg"

	"kafkatap/internal/testkit/kafkatest"
)

func TestEveryMessageSurvivesARoundTrip(t *testing.T) {
	for req, resp := range kafkatest.EveryExchange(1) {
		frame := kafkatest.RequestFrame(req, 9, "id")
		if start, verdict := PeekRequest(frame); verdict != IsRequest || start.Key != req.Key() || start.CorrelationID != 9 || start.Len != len(frame) {
			t.Errorf("%T v%d starts as %+v, with verdict %d", req, req.GetVersion(), start, verdict)
		}
		// kmsg's formatter leaves out the body of this request, which only brokers send.
		encodes := req.Key() != int16(kmsg.ControlledShutdown) || req.GetVersion() > 0
		if got, err := DecodeRequest(frame); err != nil || encodes && !bytes.Equal(EncodeRequest(got, 9, "id"), frame) {
			t.Errorf("%T v%d: %v", req, req.GetVersion(), err)
		}
		frame = kafkatest.ResponseFrame(resp, 9)
		got := req.ResponseKind()
		if err := DecodeResponse(frame, got); err != nil || !bytes.Equal(EncodeResponse(got, 9), frame) {
			t.Errorf("%T v%d: %v", resp, resp.GetVersion(), err)
		}
	}
}

// A verdict, once given, is the one that the whole frame gets.
func FuzzPeekRequest(f *testing.F) {
	for _, version := range []int16{0, 3, 9, 13} {
		f.Add(kafkatest.RequestFrame(&kmsg.ProduceRequest{Version: version, TransactionID: kmsg.StringPtr("t")}, 1, "id"))
	}
	f.Add(kafkatest.Frame([]byte("\x00user\x00password")))
	f.Add([]byte("GET / HTTP/1.1"))
	f.Fuzz(func(t *testing.T, b []byte) {
		want, final := PeekRequest(b)
		if final == Short && len(b) >= PrefixSize && len(b) >= want.Len {
			t.Fatal("a whole frame is short")
		}
		for n := range min(len(b), 200) {
			got, verdict := PeekRequest(b[:n])
			if verdict != Short && (verdict != final || got.Len != want.Len || got.Answered != want.Answered) {
				t.Fatalf("%d bytes give %v, %+v; all give %v, %+v", n, verdict, got, final, want)
			}
		}
		_, _ = DecodeRequest(b)
		_, _ = ReadResponse(bytes.NewReader(b))
	})
}
