package kafkatap_test

import (
	"context"
	"fmt"
	"log"

	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"

	"kafkatap"
	"kafkatap/capture"
	"kafkatap/decode/event"
	"kafkatap/proxy"
	"kafkatap/proxy/fault"
)

// Find the gravest thing that happened in a capture.
func ExampleTap_Read() {
	var worst *event.Event
	tap := kafkatap.New(event.Func(func(e *event.Event) {
		if e.Kind == event.Finding && (worst == nil || e.Level > worst.Level) {
			worst = e.Clone()
		}
	}), kafkatap.Options{})
	if _, err := tap.Read(context.Background(), []string{"pcaps/broker-crash.pcap"}, capture.Options{}); err != nil {
		log.Fatal(err)
	}
	fmt.Println(worst.FindingKind, "of broker", worst.BrokerID.Value)
	// Output: broker_down of broker 1
}

// Refuse a client's writes for a while.
func ExampleTap_StartProxy() {
	cluster := kfake.MustCluster(kfake.SeedTopics(1, "orders"))
	defer cluster.Close()

	faults := fault.New()
	var injected []string
	tap := kafkatap.New(event.Func(func(e *event.Event) {
		if e.Kind == event.Fault {
			injected = append(injected, e.Spec)
		}
	}), kafkatap.Options{})
	p, err := tap.StartProxy(proxy.Config{Bootstrap: cluster.ListenAddrs(), Hooks: []proxy.Hook{faults.Hook}})
	if err != nil {
		log.Fatal(err)
	}
	client, err := kgo.NewClient(kgo.SeedBrokers(p.Addr().String()), kgo.DefaultProduceTopic("orders"))
	if err != nil {
		log.Fatal(err)
	}
	write := func() {
		err := client.ProduceSync(context.Background(), kgo.StringRecord("one")).FirstErr()
		fmt.Println("written:", err == nil)
	}

	write()
	remove, err := faults.Add("error=TOPIC_AUTHORIZATION_FAILED,api=Produce")
	if err != nil {
		log.Fatal(err)
	}
	write()
	remove()
	write()

	client.Close()
	p.Close()
	fmt.Println(injected)
	// Output:
	// written: true
	// written: false
	// written: true
	// [error=TOPIC_AUTHORIZATION_FAILED,api=Produce]
}
