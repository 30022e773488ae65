//go:build integration && linux

package endtoend

import (
	"testing"

	"kafkatap/decode/event"
	"kafkatap/internal/testkit/lab"
)

func TestTransparentProxyBesideTheBrokers(t *testing.T) {
	s := newSite(t)
	topic := s.createTopic(t, "inbound", 1)
	brokers := namespace("/run/netns/" + s.BrokerNamespace)
	proxy := start(t, brokers.command(kafkatap, "proxy", "--transparent", "--listen", ":19092", "-v", "-o", "json"))
	proxy.await("listening on")
	run(t, brokers.command(kafkatap, "redirect", "apply", "--inbound"))
	t.Cleanup(func() { run(t, brokers.command(kafkatap, "redirect", "remove")) })

	roundTrip(t, newClient(t, s.host, s.Bootstrap(lab.Plaintext)), topic)
	for _, broker := range s.Addrs(lab.Plaintext) {
		proxy.awaitEvent("a write to "+broker, func(e event.Event) bool { return e.API == "Produce" && e.Broker == broker && e.Records.Value == 1 })
	}
	expectAllDecoded(t, proxy.events())
}
