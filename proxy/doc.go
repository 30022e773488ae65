// Package proxy forwards Kafka connections, rewrites the broker addresses in
// responses so that clients keep coming through it, and shows an observer what
// passed. All other bytes are forwarded as they came. For a proxy that gives
// events and findings, use package kafkatap, which takes the same [Config].
//
//	p, err := proxy.Listen(proxy.Config{Listen: "127.0.0.1:0", Bootstrap: []string{"broker-1:9092"}})
//	go p.Serve(ctx)
//
// Clients bootstrap from p.Addr(), and each broker gets a port of its own as
// they learn of it. Serve returns when ctx has ended and every connection is closed.
//
// Config.Sink sees the bytes of each connection, and a decode.Decoder makes
// exchanges of them. A [Hook] stands between the proxy and a broker, and may
// change what passes: package fault has one. Config.ClientTLS and
// Config.BrokerTLS add TLS on either side.
package proxy
