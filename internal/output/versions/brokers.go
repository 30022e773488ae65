package versions

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"kafkatap/internal/text"
)

// settleClusters returns the cluster's id if only one was seen, and files under
// it what was advertised to clients too old to be told an id.
func (c *Collector) settleClusters() (only string) {
	for key := range c.listeners {
		only = cmp.Or(only, key.cluster)
		if key.cluster != "" && key.cluster != only {
			return ""
		}
	}
	for key, a := range c.advertised {
		named := brokerKey{only, key.id}
		if key.cluster == "" && only != "" {
			if later := c.advertised[named]; later != nil {
				later.addresses = append(later.addresses, a.addresses...)
				a = later
			}
			c.advertised[named] = a
			delete(c.advertised, key)
		}
	}
	return only
}

// identified joins each address's table with the broker that it proved to be.
func (c *Collector) identified(onlyCluster string) map[listenerKey]*listener {
	keys := slices.SortedFunc(maps.Keys(c.listeners), func(x, y listenerKey) int { return cmp.Compare(c.listeners[x].order, c.listeners[y].order) })
	later := map[listenerKey]brokerKey{}
	for _, key := range keys {
		where := listenerKey{tap: key.tap, address: key.address}
		later[where] = brokerKey{cmp.Or(later[where].cluster, key.cluster), cmp.Or(later[where].id, key.id)}
	}
	joined := map[listenerKey]*listener{}
	for _, key := range keys {
		l := c.listeners[key]
		known := later[listenerKey{tap: key.tap, address: key.address}]
		key = listenerKey{"", key.address, brokerKey{cmp.Or(key.cluster, known.cluster, onlyCluster), cmp.Or(key.id, known.id)}}
		if before := joined[key]; before == nil || l.apis != nil || before.apis == nil && l.failure != "" {
			joined[key] = l
		}
	}
	return joined
}

func (c *Collector) listBrokers(t *Table, onlyCluster string) {
	listeners := c.identified(onlyCluster)
	listed := map[brokerKey]bool{}
	// The newest comes first: for a probe, that is the advertised address.
	for _, key := range slices.SortedFunc(maps.Keys(listeners), func(x, y listenerKey) int { return cmp.Compare(listeners[y].order, listeners[x].order) }) {
		l := listeners[key]
		a := c.advertised[key.brokerKey]
		if l.apis == nil && (l.failure == "" || t.probed) || t.probed && (a == nil || a.failure != "" || listed[key.brokerKey]) {
			continue
		}
		b := a.describe(key.brokerKey, key.address, t.probed)
		var unknownNames []string
		b.APIs, unknownNames = rangesOf(l.apis)
		if unknownNames != nil {
			t.Notes = append(t.Notes, b.Address+" also offers APIs that this kafkatap does not know: "+strings.Join(unknownNames, ", "))
		}
		b.Release = l.release
		if l.apis == nil {
			b.Error = l.failure
		}
		t.Brokers = append(t.Brokers, b)
		listed[key.brokerKey] = true
	}
	var unseen []int32
	for key, a := range c.advertised {
		if listed[key] || len(a.addresses) == 0 {
			continue
		}
		b := a.describe(key, "", true)
		if t.probed {
			b.Error = cmp.Or(a.failure, "its answer could not be decoded")
			t.Brokers = append(t.Brokers, b)
		} else {
			unseen = append(unseen, key.id.Value)
		}
	}
	slices.Sort(unseen)
	if unseen != nil && len(t.Brokers) > 0 {
		t.Notes = append(t.Notes, "no handshake was seen with brokers "+text.Numbers(unseen))
	}
	slices.SortFunc(t.Brokers, func(x, y *Broker) int {
		return cmp.Or(cmp.Compare(x.ClusterID, y.ClusterID), cmp.Compare(x.id(), y.id()), cmp.Compare(x.Address, y.Address))
	})
}

// describe names a listener as it is advertised, if its port shows which that
// is, or any will do. a may be nil.
func (a *advertisedBroker) describe(key brokerKey, address string, anyPort bool) *Broker {
	b := &Broker{ClusterID: key.cluster, BrokerID: key.id, Address: address}
	if a != nil {
		b.Rack = a.rack
		b.Fenced = a.fenced
		port := address[max(strings.LastIndexByte(address, ':'), 0):]
		if i := slices.IndexFunc(a.addresses, func(candidate string) bool { return anyPort || strings.HasSuffix(candidate, port) }); i >= 0 {
			b.Address = a.addresses[i]
		}
	}
	return b
}
