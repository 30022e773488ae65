package diagnose

import (
	"cmp"
	"fmt"

	"kafkatap/decode/event"
	"kafkatap/internal/analysis/progress"
	"kafkatap/internal/analysis/state"
	"kafkatap/internal/text"
)

var _ = register[tlsFailure](kind{
	name: "tls_failure", level: event.Error, rank: proven,
	when:   "A TLS handshake ends in an alert, or is broken off 3 times.",
	events: []event.Kind{event.ConnectionFailed},
})

// brokenHandshakes is more than a restart explains.
const brokenHandshakes = 3

type tlsFailure struct{ base }

type failedHandshake struct {
	finding
	alert     string
	from      event.Party
	addresses names
}

var failedHandshakeOf = state.NewSlot[*state.Client, *failedHandshake]()

func (x *tlsFailure) observe(e *event.Event, _ *state.Conn) {
	// The proxy's own dials are told by unreachable_listener.
	if e.Reason != event.ReasonTLS || !e.Encrypted {
		return
	}
	h := open[failedHandshake](&x.base, fmt.Sprint(clientName(e), " ", e.From, " ", e.Alert), e)
	h.noteClient(e)
	h.alert = e.Alert
	if !e.First.IsZero() {
		h.impact = max(h.impact, x.At-state.InstantOf(e.First))
	}
	h.from = cmp.Or(e.From, "peer")
	h.likely = e.Alert == ""
	h.addresses.add(e.Host)
	*failedHandshakeOf.Of(x.Client(e)) = h
	// Clients drop spare connections in mid-handshake, once another one works.
	if e.Alert != "" || h.count >= brokenHandshakes && x.Cluster(e).Answered < h.first {
		h.raise()
	}
}

func (x *tlsFailure) explain(i *progress.Impact, s *progress.Sign) incident {
	if s.Symptom != progress.DialFailed || s.Message != event.ReasonTLS {
		return nil
	}
	return ifOpen(failedHandshakeOf.Value(i.Client))
}

func (h *failedHandshake) describe() (msg, advice string) {
	how := fmt.Sprintf("the %s ended it (%s)", h.from, h.problem.ErrorMessage) + when(h.impact >= state.DetectionTime, ", after up to "+text.Duration(h.impact))
	if h.alert != "" {
		how = fmt.Sprintf("the %s sent the alert %s", h.from, h.alert)
	}
	return sentences(fmt.Sprintf("The TLS handshake of %s with %s failed %s: %s", h.clients, h.addresses, h.often(), how)), h.advice()
}

func (h *failedHandshake) advice() string {
	switch {
	case h.alert == "protocol_version", h.alert == "handshake_failure", h.alert == "insufficient_security":
		return "The two sides share no TLS version or cipher, or the broker wants a client certificate. Compare the client's settings with the broker's ssl.enabled.protocols, ssl.cipher.suites and ssl.client.auth."
	case h.alert == "unrecognized_name":
		return "The server does not know the name that the client dialled. Use the name that the load balancer or ingress routes by."
	case h.alert == "certificate_expired":
		return "Renew the " + choose(h.from == event.PartyClient, "broker's", "client's") + " certificate, and check both clocks."
	case h.from == event.PartyClient && h.alert == "" && h.impact >= state.DetectionTime:
		return "The client gave up waiting. Check whether the broker is frozen or short of CPU, and the path's MTU: certificates need large packets."
	case h.from == event.PartyClient && h.alert == "":
		return "The client's log gives its reason. It may not accept the broker's certificate: see " + h.library().name(trustStore) + ". A health check that only connects looks the same."
	case h.from == event.PartyClient:
		return "The client does not accept the broker's certificate. Add its issuer to " + h.library().name(trustStore) + ", and check that the certificate names this host and has not expired."
	}
	return "If the listener has ssl.client.auth=required, give the client a certificate whose issuer is in the broker's trust store. The broker's log gives its reason under \"SSL handshake failed\"."
}
