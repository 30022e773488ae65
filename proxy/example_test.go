package proxy_test

import (
	"context"
	"fmt"
	"log"

	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"kafkatap/decode"
	"kafkatap/proxy"
)

// Put a proxy before a cluster, and watch a client's writes.
func Example() {
	cluster := kfake.MustCluster(kfake.SeedTopics(1, "orders"))
	defer cluster.Close()

	writes := make(chan string, 1)
	decoder := decode.New(decode.Handler{Exchange: func(x *decode.Exchange) {
		// This runs on the forwarding path, so it must not block.
		if kmsg.Key(x.APIKey) == kmsg.Produce {
			select {
			case writes <- fmt.Sprintf("%s wrote: %s", x.ClientID, x.Outcome):
			default:
			}
		}
	}}, decode.Options{})
	p, err := proxy.Listen(proxy.Config{Listen: "127.0.0.1:0", Bootstrap: cluster.ListenAddrs(), Sink: decoder})
	if err != nil {
		log.Fatal(err)
	}
	ctx, stop := context.WithCancel(context.Background())
	defer stop()
	go p.Serve(ctx)

	client, err := kgo.NewClient(kgo.SeedBrokers(p.Addr().String()), kgo.ClientID("shop"))
	if err != nil {
		log.Fatal(err)
	}
	defer client.Close()
	client.Produce(ctx, &kgo.Record{Topic: "orders", Value: []byte("one")}, nil)
	fmt.Println(<-writes)
	// Output: shop wrote: answered
}
