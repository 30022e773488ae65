package track

import (
	"slices"
	"time"

	"kafkatap/decode/event"
	"kafkatap/decode/stream"
	"kafkatap/internal/analysis/identity"
)

// lookupTimeout is how long a failed lookup waits for one that succeeds. A
// client tries each search domain in turn, so failures are part of most successes.
const lookupTimeout = 2 * time.Second

// lookups reports the names of brokers that DNS could not resolve.
type lookups struct {
	resolver *identity.Resolver
	// recent holds the lookups that have not yet settled.
	recent []lookup
}

type lookup struct {
	context
	broker *identity.Endpoint
	// failure is empty once any lookup of the name by this client succeeded.
	failure string
}

func (ls *lookups) add(at *context, answer *stream.Lookup) {
	const maxRecent = 1 << 10
	broker := ls.resolver.LearnLookup(answer.Name, answer.Addrs)
	if broker == nil || answer.Failure == "" && len(answer.Addrs) == 0 {
		return
	}
	at.origin.Client = answer.Client.String()
	i := slices.IndexFunc(ls.recent, func(l lookup) bool { return l.broker == broker && l.origin.Client == at.origin.Client })
	switch {
	case i < 0 && len(ls.recent) < maxRecent:
		ls.recent = append(ls.recent, lookup{*at, broker, answer.Failure})
	case i >= 0 && answer.Failure == "":
		ls.recent[i].failure = ""
	}
}

// settle reports the failures that have waited long enough, or all of them.
func (ls *lookups) settle(now time.Time, all bool) {
	for len(ls.recent) > 0 && (all || now.Sub(ls.recent[0].time) >= lookupTimeout) {
		l := ls.recent[0]
		ls.recent = ls.recent[1:]
		if l.failure == "" {
			continue
		}
		e := l.begin(event.ConnectionFailed, event.Warn)
		e.ClusterID = l.broker.Cluster.ID
		e.BrokerID = l.broker.ID
		e.Reason = event.ReasonDNS
		e.Host = l.broker.Address
		e.ErrorMessage = l.failure
		l.send()
	}
}
