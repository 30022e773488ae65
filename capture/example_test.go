package capture_test

import (
	"context"
	"fmt"
	"log"
	"time"

	"kafkatap/capture"
)

// meter is a Sink that prints how much each side of a connection sent.
type meter struct{}

func (meter) Open(info capture.Info, _ capture.Mark) capture.Stream { return &metered{info: info} }
func (meter) Note(capture.Note, capture.Mark)                       {}
func (meter) Tick(time.Time)                                        {}

type metered struct {
	info capture.Info
	sent [2]int
}

func (m *metered) Data(from capture.Side, data []byte, _ capture.Mark) { m.sent[from] += len(data) }
func (*metered) Gap(capture.Side, int64, capture.Cause, capture.Mark)  {}
func (*metered) Note(capture.Note, capture.Mark)                       {}

func (m *metered) Close(end capture.End, _ capture.Mark) {
	fmt.Printf("%v sent %d bytes and got %d; %v hung up\n",
		m.info.Addrs[capture.Dialer], m.sent[capture.Dialer], m.sent[capture.Listener], m.info.Addrs[end.By])
}

func ExampleRead() {
	stats, err := capture.Read(context.Background(), []string{"../pcaps/too-old.pcap"}, meter{}, capture.Options{})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(stats.Packets, "packets")
	// Output:
	// 10.20.0.101:45494 sent 34 bytes and got 243; 10.20.0.101:45494 hung up
	// 10.20.0.101:45502 sent 102 bytes and got 0; 10.20.0.11:9092 hung up
	// 18 packets
}
