// Package kafkatap reads Kafka traffic as typed events: each request with its
// response, what changed in the cluster, who was hurt, and why. The kafkatap
// command is built on it.
//
// # Read a capture
//
// A [Tap] joins one source to one consumer of events:
//
//	tap := kafkatap.New(event.Func(func(e *event.Event) {
//		if e.Kind == event.Finding {
//			fmt.Println(e.Message())
//		}
//	}), kafkatap.Options{KeyLog: "secrets.log"})
//	stats, err := tap.Read(ctx, []string{"incident.pcap"}, capture.Options{})
//
// An event is borrowed until the consumer returns: use its Clone method to keep
// it. Package [kafkatap/decode/event] lists the kinds and their fields. A
// finding or an impact comes when it is established, and again under the same
// id when it is over, so keep the last of each id.
//
// [Tap.Live] reads a network interface in the same way.
//
// # Test a client against faults
//
// [Tap.StartProxy] puts a proxy between a client and its cluster:
//
//	faults := fault.New()
//	tap := kafkatap.New(consumer, kafkatap.Options{})
//	p, err := tap.StartProxy(proxy.Config{Bootstrap: brokers, Hooks: []proxy.Hook{faults.Hook}})
//	defer p.Close()
//
// Point the client at p.Addr(). Faults come and go while it runs:
//
//	remove, err := faults.Add("error=NOT_ENOUGH_REPLICAS,api=Produce,topic=orders")
//	// ... the client's writes fail ...
//	remove()
//
// # The layers below
//
// Each can be used alone:
//
//   - [kafkatap/capture] turns packets into byte streams, and
//     [kafkatap/capture/tlsdecrypt] decrypts them.
//   - [kafkatap/proxy] forwards connections and shows their byte streams, and
//     [kafkatap/proxy/fault] makes them misbehave.
//   - [kafkatap/decode] turns byte streams into requests with their responses.
//   - [kafkatap/decode/stream] is the interface that joins them.
package kafkatap
