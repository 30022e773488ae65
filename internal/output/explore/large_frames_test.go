package explore

import (
	"strings"
	"testing"

	"kafkatap/decode"
	"kafkatap/decode/event"
)

func TestOnlyTheHeadersOfAHugeLiveExchangeAreKept(t *testing.T) {
	x, err := New(Options{WindowBytes: DefaultWindowBytes})
	if err != nil {
		t.Fatal(err)
	}
	defer x.Close()
	const headerBytes, prefixBytes = 10, 4
	request := decode.Frame{Raw: make([]byte, maxLiveBytes+1), Size: prefixBytes + maxLiveBytes + 1, HeaderSize: headerBytes}
	x.Frames(&decode.Exchange{APIKey: 3, Request: request})
	x.Event(&event.Event{Kind: event.Exchange, Call: event.Call{API: "Metadata"}})

	reader := x.newReader()
	gap, err := reader.Event(1)
	if err != nil || !strings.Contains(gap.Msg, "only the headers of the next Metadata exchange, because it has more than 8.0 MiB") {
		t.Fatalf("%+v: %v", gap, err)
	}
	shown, err := detailOf(reader, 2, servedLimits)
	if err != nil {
		t.Fatal(err)
	}
	if pieces := shown.Request.Pieces; len(pieces) != 1 || len(pieces[0].Hex) != 2*(prefixBytes+headerBytes) || shown.Request.Size != request.Size {
		t.Errorf("%d pieces of %d bytes", len(pieces), shown.Request.Size)
	}
}
