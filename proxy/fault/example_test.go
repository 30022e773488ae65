package fault_test

import (
	"context"
	"errors"
	"fmt"
	"log"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"

	"kafkatap/proxy"
	"kafkatap/proxy/fault"
)

// Refuse the writes to one topic.
func Example() {
	cluster := kfake.MustCluster(kfake.SeedTopics(1, "orders", "refunds"))
	defer cluster.Close()

	faults := fault.New()
	if _, err := faults.Add("error=TOPIC_AUTHORIZATION_FAILED,api=Produce,topic=refunds"); err != nil {
		log.Fatal(err)
	}
	p, err := proxy.Listen(proxy.Config{Listen: "127.0.0.1:0", Bootstrap: cluster.ListenAddrs(), Hooks: []proxy.Hook{faults.Hook}})
	if err != nil {
		log.Fatal(err)
	}
	ctx, stop := context.WithCancel(context.Background())
	defer stop()
	go p.Serve(ctx)

	client, err := kgo.NewClient(kgo.SeedBrokers(p.Addr().String()))
	if err != nil {
		log.Fatal(err)
	}
	defer client.Close()
	for _, topic := range []string{"orders", "refunds"} {
		err := client.ProduceSync(ctx, &kgo.Record{Topic: topic}).FirstErr()
		fmt.Println(topic, "refused:", errors.Is(err, kerr.TopicAuthorizationFailed))
	}
	// Output:
	// orders refused: false
	// refunds refused: true
}
