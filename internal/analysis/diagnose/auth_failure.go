package diagnose

import (
	"cmp"
	"fmt"
	"time"

	"kafkatap/decode/event"
)

// One refusal is a finding: most clients treat it as fatal, and do not retry.
var authFailure = &kind{"auth_failure", event.Error, 5 * time.Minute}

type refusedLogin struct {
	finding
	mechanism, reason string
	// client is the last one that was refused.
	client *client
}

func (d *diagnoser) authenticated(e *event.Event, c *conn) {
	c.listener.wantsSASL = true
	c.working = true
	if e.OK.Value && d.load[authFailure] == 0 {
		return
	}
	subject := e.Mechanism + " " + cmp.Or(e.Principal, c.client.family)
	if e.OK.Value {
		if r := find[*refusedLogin](d, authFailure, c.cluster, subject); r != nil && r.client == c.client {
			d.resolve(r)
		}
		return
	}
	c.explained = true
	c.failed = true
	r := open[refusedLogin](d, authFailure, c.cluster, subject, e)
	r.noteClient(e)
	// Without an error code, the refusal was read from a hang-up.
	r.mechanism = e.Mechanism
	r.reason = e.Reason
	r.client = c.client
	r.likely = !e.ErrorCode.Known
	d.raise(r)
}

func (r *refusedLogin) describe() (msg, advice string) {
	what := fmt.Sprintf("%s failed to log in %s, to %s%s%s%s", r.clients, r.often(), r.origin.BrokerName(),
		when(r.origin.Principal != "", " as "+r.origin.Principal), when(r.mechanism != "", " with "+r.mechanism), when(r.reason != "", ": "+r.reason))
	advice = "Check the user name and password in the client's sasl.jaas.config (sasl.username and sasl.password in librdkafka), and that the user exists for this mechanism."
	switch {
	case r.problem.ErrorCode.Is(unsupportedSASLMechanism):
		advice = "Set the client's sasl.mechanism to one that the broker offers, or add this one to the broker's sasl.enabled.mechanisms."
	case r.problem.ErrorCode.Is(illegalSASLState):
		advice = "If a proxy logs in for this client, take SASL out of the client's security.protocol, or else the login out of the proxy's --command-config."
	case r.mechanism == "OAUTHBEARER":
		advice = "Check that the token has not expired, and that it matches the broker's sasl.oauthbearer.expected.audience and sasl.oauthbearer.expected.issuer."
	case r.mechanism == "GSSAPI":
		advice = "Check the client's keytab and sasl.kerberos.service.name, and that its clock agrees with the broker's."
	}
	return sentences(what, r.brokerSaid()), advice
}
