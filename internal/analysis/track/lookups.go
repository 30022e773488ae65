package track

import (
	"net/netip"
	"slices"
	"strings"
	"time"

	"kafkatap/decode/event"
	"kafkatap/decode/stream"
)

// lookupPatience is how long a failed lookup waits to be made good. A resolver
// tries each search domain in turn, so failures are part of most successes.
const lookupPatience = 2 * time.Second

// resolver remembers the DNS answers that were seen.
type resolver struct {
	resolved map[string][]netip.Addr
	// recent holds the lookups of brokers' names that have not yet settled.
	recent []lookup
}

type lookup struct {
	scene
	host string
	// failure is empty once any lookup of the host by this client succeeded.
	failure string
}

func newResolver() resolver {
	return resolver{resolved: map[string][]netip.Addr{"localhost": {netip.AddrFrom4([4]byte{127, 0, 0, 1}), netip.IPv6Loopback()}}}
}

func (r *resolver) rememberLookup(host string, addrs []netip.Addr) {
	const mostNames = 1 << 12
	if len(r.resolved) >= mostNames {
		r.resolved = newResolver().resolved
	}
	if len(addrs) > 0 {
		r.resolved[strings.ToLower(host)] = addrs
	}
}

func (t *Tracker) lookup(answer *stream.Lookup) {
	name := strings.ToLower(strings.TrimSuffix(answer.Name, "."))
	t.rememberLookup(name, answer.Addrs)
	// The name that was asked for may carry a search domain.
	host := name
	for t.advertisedAt[host] == nil {
		dot := strings.LastIndexByte(host, '.')
		if dot < 0 {
			return
		}
		host = host[:dot]
	}
	for _, named := range t.advertisedAt[host] {
		t.link(named, host, answer.Addrs)
	}
	if answer.Failure == "" && len(answer.Addrs) == 0 {
		return
	}
	t.scene.origin.Client = answer.Client.String()
	i := slices.IndexFunc(t.recent, func(l lookup) bool { return l.host == host && l.origin.Client == t.scene.origin.Client })
	const mostRecent = 1 << 10
	switch {
	case i < 0 && len(t.recent) < mostRecent:
		t.recent = append(t.recent, lookup{t.scene, host, answer.Failure})
	case i >= 0 && answer.Failure == "":
		t.recent[i].failure = ""
	}
}

func (t *Tracker) settleLookups(all bool) {
	for len(t.recent) > 0 && (all || t.now.Sub(t.recent[0].time) >= lookupPatience) {
		l := t.recent[0]
		t.recent = t.recent[1:]
		if l.failure == "" {
			continue
		}
		t.within(l.scene, func() {
			named := t.advertisedAt[l.host][0]
			e := t.begin(event.ConnectionFailed, event.Warn)
			e.ClusterID = named.cluster.id
			e.BrokerID = named.id
			e.Reason = string(stream.DNSFailed)
			e.Host = named.address
			e.ErrorMessage = l.failure
			t.send()
		})
	}
}
