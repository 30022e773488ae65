package decode_test

import (
	"context"
	"fmt"
	"log"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"

	"kafkatap/capture"
	"kafkatap/decode"
)

// Find the writes that a broker refused in a capture.
func Example() {
	var parser decode.Parser
	decoder := decode.New(decode.Handler{Exchange: func(x *decode.Exchange) {
		response, _ := parser.Response(x)
		if produced, ok := response.(*kmsg.ProduceResponse); ok {
			for _, topic := range produced.Topics {
				for _, partition := range topic.Partitions {
					if partition.ErrorCode != 0 {
						fmt.Printf("packet %d: %s got error %d from %v\n", x.Response.At.Packet, x.ClientID, partition.ErrorCode, x.Conn.Broker)
					}
				}
			}
		}
	}}, decode.Options{})
	if _, err := capture.Read(context.Background(), []string{"../pcaps/leader-move.pcap"}, decoder, capture.Options{}); err != nil {
		log.Fatal(err)
	}
	// Output: packet 1206: orders-api got error 6 from 10.20.0.11:9092
}

// Feed bytes from any source, in pieces of any size.
func ExampleDecoder_Open() {
	decoder := decode.New(decode.Handler{Exchange: func(x *decode.Exchange) {
		fmt.Println(x.ClientID, kmsg.NameForKey(x.APIKey), x.Outcome, x.Response.At.Time.Sub(x.Request.At.Time))
	}}, decode.Options{})

	sent := decode.Mark{Time: time.Now()}
	answered := decode.Mark{Time: sent.Time.Add(3 * time.Millisecond)}
	conn := decoder.Open(decode.Info{FromStart: true}, sent)
	conn.Data(decode.Dialer, []byte("\x00\x00\x00\x0d\x00\x12\x00\x00\x00\x00\x00\x01\x00\x03app"), sent)
	conn.Data(decode.Listener, []byte("\x00\x00\x00\x0a\x00\x00\x00\x01\x00\x00\x00\x00\x00\x00"), answered)
	conn.Close(decode.End{How: "closed"}, answered)
	// Output: app ApiVersions answered 3ms
}

// Keep exchanges, and decode their bodies once the capture has been read.
func ExampleExchange_Clone() {
	var kept []*decode.Exchange
	decoder := decode.New(decode.Handler{Exchange: func(x *decode.Exchange) {
		if kmsg.Key(x.APIKey) == kmsg.JoinGroup {
			kept = append(kept, x.Clone())
		}
	}}, decode.Options{})
	if _, err := capture.Read(context.Background(), []string{"../pcaps/rebalance.pcap"}, decoder, capture.Options{}); err != nil {
		log.Fatal(err)
	}
	var parser decode.Parser
	request, err := parser.Request(kept[0])
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(kept[0].ClientID, "joined", request.(*kmsg.JoinGroupRequest).Group)
	// Output: worker-a joined jobs-workers
}
