package diagnose

import (
	"cmp"
	"fmt"

	"kafkatap/decode/event"
	"kafkatap/internal/analysis/progress"
	"kafkatap/internal/analysis/state"
	"kafkatap/internal/kafka"
)

// One refusal is a finding: most clients treat it as fatal, and do not retry.
var _ = register[authFailure](kind{
	name: "auth_failure", level: event.Error, rank: proven,
	when:   "A login is refused.",
	events: []event.Kind{event.Auth},
})

type authFailure struct{ base }

type refusedLogin struct {
	finding
	mechanism, reason string
}

var refusedLoginOf = state.NewSlot[*state.Client, *refusedLogin]()

func (x *authFailure) observe(e *event.Event, c *state.Conn) {
	if e.OK.Value {
		if last := refusedLoginOf.Value(c.Client); last != nil && last.client == c.Client && last.origin.Principal == e.Principal {
			last.close()
		}
		return
	}
	r := open[refusedLogin](&x.base, e.Mechanism+" "+cmp.Or(e.Principal, c.Client.Family.Name()), e)
	r.noteClient(e)
	r.mechanism = e.Mechanism
	r.reason = e.Reason
	r.client = c.Client
	// Without an error code, the refusal was read from a hang-up.
	r.likely = !e.ErrorCode.Known
	*refusedLoginOf.Of(c.Client) = r
	r.raise()
}

func (x *authFailure) explain(i *progress.Impact, s *progress.Sign) incident {
	if s.Symptom != progress.LoginRefused {
		return nil
	}
	return ifOpen(refusedLoginOf.Value(i.Client))
}

func (r *refusedLogin) describe() (msg, advice string) {
	what := fmt.Sprintf("%s failed to log in %s, to %s%s%s%s", r.clients, r.often(), r.origin.BrokerName(),
		when(r.origin.Principal != "", " as "+r.origin.Principal), when(r.mechanism != "", " with "+r.mechanism), when(r.reason != "", ": "+r.reason))
	library := r.library()
	advice = "Check the user name and password in " + library.name(credentials) + ", and that the user exists for this mechanism."
	switch {
	case r.problem.ErrorCode.Is(kafka.UnsupportedSASLMechanism):
		advice = "Set " + library.name(mechanism) + " to one that the broker offers, or add this one to the broker's sasl.enabled.mechanisms."
	case r.problem.ErrorCode.Is(kafka.IllegalSASLState):
		advice = "If a proxy logs in for this client, turn SASL off in " + library.name(securityProtocol) + ", or else take the login out of the proxy's --command-config."
	case r.mechanism == "OAUTHBEARER":
		advice = "Check that the token has not expired, and that it matches the broker's sasl.oauthbearer.expected.audience and sasl.oauthbearer.expected.issuer."
	case r.mechanism == "GSSAPI":
		advice = "Check the client's keytab and Kerberos service name, and that its clock agrees with the broker's."
	}
	return sentences(what, r.brokerSaid()), advice
}
