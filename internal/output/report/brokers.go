package report

import (
	"cmp"
	"maps"
	"slices"

	"kafkatap/decode/event"
	"kafkatap/internal/netaddr"
)

// site is an address that a tap saw a broker at, with what was then known of it.
type site struct {
	tap, address string
	brokerKey
}

type siteFacts struct {
	release string
	// answered and failed are the last times, in Unix milliseconds.
	answered, failed int64
	failures         int64
}

type brokerKey struct {
	cluster string
	id      event.Opt[int32]
}

// reconcile returns the broker that two claims to an address agree on, or none.
// Metadata before v2 names no cluster.
func (k brokerKey) reconcile(other brokerKey) brokerKey {
	if k.id != other.id || k.cluster != other.cluster && k.cluster != "" && other.cluster != "" {
		return brokerKey{}
	}
	return brokerKey{cmp.Or(k.cluster, other.cluster), k.id}
}

type brokerFacts struct {
	// addresses are the advertised ones, the newest of a broker that moved first.
	addresses   []string
	rack, state string
	// elected is when it last became the controller, in Unix milliseconds.
	elected int64
}

func (c *Collector) site(e *event.Event) *row[site, siteFacts] {
	return c.sites.get(site{clip(e.Tap), clip(cmp.Or(e.Broker, e.Host)), brokerKey{clip(e.ClusterID), e.BrokerID}}, c.now)
}

func (c *Collector) brokerEvent(e *event.Event) {
	if e.Kind == event.ConnectionFailed {
		facts := &c.site(e).value
		facts.failures += c.weight(e)
		// One client's TLS alert does not cut off the others. A probe is the only client.
		if e.Alert == "" || c.summary.Source == Cluster {
			facts.failed = c.now
		}
		return
	}
	id := e.BrokerID
	if e.Kind == event.ControllerChange {
		id = e.Controller
	}
	if !id.Known {
		return
	}
	b := &c.brokers.get(brokerKey{clip(e.ClusterID), id}, c.now).value
	switch e.Change {
	case "moved":
		b.addresses = slices.DeleteFunc(append([]string{clip(e.Address)}, b.addresses...), func(a string) bool { return a == e.PreviousAddress })
	case "registered", "unfenced":
		b.state = ""
	case "gone", "fenced", "shutting_down":
		b.state = string(e.Change)
	}
	if e.Kind == event.ControllerChange || e.Kind == event.BrokerState && e.Controller.Known {
		b.elected = c.now
	}
	b.addresses = including(b.addresses, clip(e.Address))
	b.rack = cmp.Or(clip(e.Rack), b.rack)
}

func (b *builder) learnIdentities() {
	b.identities = map[site]brokerKey{}
	clusters := map[string]bool{}
	for _, r := range b.sites {
		where := site{tap: r.key.tap, address: r.key.address}
		known := b.identities[where]
		b.identities[where] = brokerKey{cmp.Or(r.key.cluster, known.cluster), cmp.Or(r.key.id, known.id)}
		clusters[r.key.cluster] = true
	}
	b.learnMachines()
	// An advertised address serves every tap, unless two brokers claim it.
	for _, r := range b.brokers {
		clusters[r.key.cluster] = true
		for _, address := range r.value.addresses {
			where := site{tap: anyTap, address: address}
			key := r.key
			if other, claimed := b.identities[where]; claimed {
				key = key.reconcile(other)
			}
			b.identities[where] = key
		}
	}
	b.shareIdentities()
	for _, r := range b.topics {
		clusters[r.key.cluster] = true
	}
	for _, r := range b.findings {
		clusters[r.value.ClusterID] = true
	}
	delete(clusters, "")
	b.Summary.Clusters = slices.Sorted(maps.Keys(clusters))
}

// learnMachines notes whose each IP is: where every broker has an IP of its
// own, its other ports are its own too.
func (b *builder) learnMachines() {
	b.machines = map[site]brokerKey{}
	for where, key := range b.identities {
		machine := site{tap: where.tap, address: netaddr.Host(where.address)}
		if !key.id.Known || machine.address == "" {
			continue
		}
		if other, seen := b.machines[machine]; seen {
			key = key.reconcile(other)
		}
		b.machines[machine] = key
	}
	owners := map[brokerKey]bool{}
	for _, key := range b.machines {
		owners[key] = true
	}
	if owners[brokerKey{}] || len(owners) < 2 {
		clear(b.machines)
	}
}

const anyTap = "\x00"

// identify fills in what was learnt of a site after an event was filed under it.
func (b *builder) identify(s site) brokerKey {
	key := s.brokerKey
	for _, later := range []brokerKey{
		b.identities[site{tap: s.tap, address: s.address}], b.identities[site{tap: anyTap, address: s.address}], b.machines[site{tap: s.tap, address: netaddr.Host(s.address)}],
	} {
		if s.address != "" && (key.cluster == "" || later.cluster == key.cluster) {
			key = brokerKey{later.cluster, cmp.Or(key.id, later.id)}
		}
	}
	return key
}

// clusterOf returns the cluster of something that was last seen at a site.
func (b *builder) clusterOf(cluster string, seenAt serial) string {
	if broker := b.brokerAt[seenAt]; cluster == "" && broker != nil {
		cluster = broker.ClusterID
	}
	if cluster == "" && len(b.Summary.Clusters) == 1 {
		return b.Summary.Clusters[0]
	}
	return cluster
}

func (b *builder) buildBrokers() {
	b.learnIdentities()
	b.Brokers = []*Broker{}
	b.brokerAt = map[serial]*Broker{}
	found := map[site]*Broker{}
	broker := func(key brokerKey, address string) *Broker {
		if key.id.Known {
			key.cluster = b.clusterOf(key.cluster, 0)
			address = ""
		}
		where := site{address: address, brokerKey: key}
		if found[where] == nil {
			found[where] = &Broker{ClusterID: key.cluster, BrokerID: key.id}
			b.Brokers = append(b.Brokers, found[where])
		}
		return found[where]
	}
	controllers := map[string]*Broker{}
	elected := map[string]int64{}
	for _, r := range b.brokers {
		to := broker(b.identify(site{address: cmp.Or(r.value.addresses...), brokerKey: r.key}), "")
		to.Rack = cmp.Or(r.value.rack, to.Rack)
		to.State = r.value.state
		to.addAddresses(r.value.addresses...)
		if r.value.elected > elected[to.ClusterID] {
			controllers[to.ClusterID] = to
			elected[to.ClusterID] = r.value.elected
		}
	}
	for _, controller := range controllers {
		controller.Controller = true
	}
	for _, r := range b.sites {
		if r.key.address == "" && !r.key.id.Known {
			continue
		}
		to := broker(b.identify(r.key), r.key.address)
		to.addAddresses(r.key.address)
		to.Release = cmp.Or(r.value.release, to.Release)
		to.FailedConnections += r.value.failures
		to.answered = max(to.answered, r.value.answered)
		to.failed = max(to.failed, r.value.failed)
		b.brokerAt[r.serial] = to
	}
	for _, broker := range b.Brokers {
		broker.State = cmp.Or(broker.State, b.reachability(broker))
	}
	slices.SortStableFunc(b.Brokers, compareBrokers)
}

func (b *builder) reachability(broker *Broker) string {
	switch {
	// A probe dials each advertised address once. The bootstrap address may
	// answer where that one does not.
	case broker.failed > broker.answered, broker.failed > 0 && b.Summary.Source == Cluster:
		return "unreachable"
	case broker.answered > 0:
		return "answering"
	}
	return ""
}

func (b *Broker) addAddresses(addresses ...string) {
	for _, address := range addresses {
		if b.Address == "" {
			b.Address = address
		} else if address != b.Address {
			b.OtherAddresses = including(b.OtherAddresses, address)
		}
	}
}

func compareBrokers(x, y *Broker) int {
	return cmp.Or(trueFirst(x.BrokerID.Known, y.BrokerID.Known), cmp.Compare(x.ClusterID, y.ClusterID),
		cmp.Compare(x.BrokerID.Value, y.BrokerID.Value), cmp.Compare(x.Address, y.Address))
}

func trueFirst(x, y bool) int {
	switch {
	case x == y:
		return 0
	case x:
		return -1
	}
	return 1
}
