package stream_test

import (
	"context"
	"fmt"
	"log"

	"kafkatap/capture"
	"kafkatap/decode"
	"kafkatap/decode/stream"
)

// meter counts the bytes of each side, on their way to the next Sink.
type meter struct {
	stream.Sink
	sent [2]int
}

func (m *meter) Open(info stream.Info, at stream.Mark) stream.Stream {
	return metered{m.Sink.Open(info, at), m}
}

type metered struct {
	stream.Stream
	meter *meter
}

func (m metered) Data(from stream.Side, data []byte, at stream.Mark) {
	m.meter.sent[from] += len(data)
	m.Stream.Data(from, data, at)
}

// Put a stage of your own between a capture and the decoder.
func Example() {
	m := &meter{Sink: decode.New(decode.Handler{}, decode.Options{})}
	if _, err := capture.Read(context.Background(), []string{"../../pcaps/too-old.pcap"}, m, capture.Options{}); err != nil {
		log.Fatal(err)
	}
	fmt.Println("clients sent", m.sent[stream.Dialer], "bytes, and brokers", m.sent[stream.Listener])
	// Output: clients sent 136 bytes, and brokers 243
}
