package fleet

import (
	"net/netip"
	"slices"

	"kafkatap/decode/event"
	"kafkatap/internal/netaddr"
)

// harm is what two taps' impacts must share to be the same.
type harm struct {
	kind                    event.FindingKind
	client, clientID, group string
}

// sameClient is for impacts of one harm. Every pod has a loopback address, so
// there it takes the same connection, or the same time to the microsecond.
func sameClient(a, b *event.Event) bool {
	if !IsLoopback(a.Client) {
		return true
	}
	sameConnection := a.Client == b.Client && a.Client != netaddr.Host(a.Client) && IsLoopback(a.Broker)
	sameTime := a.DurationMillis == b.DurationMillis && (a.DurationMillis.Value > 0 || a.First.Equal(b.First))
	return sameConnection || sameTime
}

// IsLoopback reports whether a host or an ip:port means another machine to each tap.
func IsLoopback(address string) bool {
	ip, err := netip.ParseAddr(netaddr.Host(address))
	return err == nil && ip.IsLoopback()
}

// joinImpacts keeps the first impact of each client that several taps saw hurt.
func (f Fleet) joinImpacts(impacts []*event.Event) []*event.Event {
	joined := make([]*event.Event, 0, len(impacts))
	known := map[harm][]*event.Event{}
	for _, impact := range impacts {
		h := harm{impact.FindingKind, netaddr.Host(impact.Client), impact.ClientID, impact.Group}
		if impact.Client == "" || impact.Tap == "" {
			joined = append(joined, impact)
			continue
		}
		same := f.sameHarm(known[h], impact)
		if same == nil {
			known[h] = append(known[h], impact)
			joined = append(joined, impact)
			continue
		}
		// The times stay those of one clock, so that they agree with the duration.
		same.Taps = sortedSet(append(same.Taps, same.Tap, impact.Tap))
	}
	return joined
}

func (f Fleet) sameHarm(candidates []*event.Event, impact *event.Event) (best *event.Event) {
	s := f.spanOf(impact)
	for _, other := range candidates {
		isNewTap := other.Tap != impact.Tap && !slices.Contains(other.Taps, impact.Tap)
		sameTopic := other.Topic == impact.Topic || other.Topic == "" || impact.Topic == ""
		if !isNewTap || !sameTopic || !sameClient(other, impact) || !sameCluster(other, impact) || !s.overlaps(f.spanOf(other), f.Skew) {
			continue
		}
		if best == nil || s.distance(f.spanOf(other)) < s.distance(f.spanOf(best)) {
			best = other
		}
	}
	return best
}
