package track

import (
	"maps"
	"slices"
	"strconv"
	"time"

	"kafkatap/decode/event"
	"kafkatap/internal/analysis/identity"
	"kafkatap/internal/zookeeper"
)

// aftershock is how long after a change of brokers the controller may still be
// reading what it has to change.
const aftershock = 5 * time.Second

type departure struct {
	id event.Opt[int32]
	at time.Time
}

func (t *tree) setLive(id int32, isLive bool) {
	if _, known := t.live[id]; known || len(t.live) < identity.MaxEndpoints {
		t.live[id] = isLive
	}
}

// registration follows /brokers/ids/ID. Kafka 2 makes it empty, and fills it in the same multi.
func (z *zooKeeper) registration(x *exchange, t *tree, st *step) {
	id := st.Number
	if st.Op.IsCreate() {
		t.setLive(id, false)
	}
	registered, ok := zookeeper.ReadBroker(st.Data())
	if !ok {
		return
	}
	for _, e := range registered.Endpoints {
		if known := z.resolver.ClusterAt(e.Host, e.Port); known != nil && z.treeWith(known) == nil {
			z.join(x, t, known)
		}
	}
	var addresses []string
	for _, e := range registered.Endpoints {
		addresses = append(addresses, t.conn.peer.Locate(id, e.Host, e.Port).Address)
	}
	b := z.brokers.get(x, id)
	isLive, known := t.live[id]
	if !isLive && (known || !t.listed.IsZero()) {
		*b = broker{registered: x.time}
		x.reportBrokerChange(id, addresses[0], event.ChangeRegistered)
	}
	t.setLive(id, true)
	if slices.Equal(b.addresses, addresses) {
		return
	}
	b.addresses = addresses
	for _, address := range addresses {
		x.beginBroker(event.BrokerState, event.Debug, id, address).Rack = registered.Rack
		x.send()
	}
}

// brokersListed compares the children of /brokers/ids with the brokers that were known.
func (z *zooKeeper) brokersListed(x *exchange, t *tree, names []string) {
	listed := map[int32]bool{}
	for _, name := range names {
		id, err := strconv.ParseUint(name, 10, 31)
		if err != nil {
			return
		}
		listed[int32(id)] = true
	}
	if t.listed.IsZero() && x.time.Sub(t.stirred.time) < aftershock {
		for _, id := range z.brokers.present(t.cluster()) {
			t.setLive(id, true)
		}
	}
	for _, id := range slices.Sorted(maps.Keys(t.live)) {
		// A list from another server of the ensemble may be older than a registration.
		if t.live[id] && !listed[id] && x.time.Sub(z.brokers.get(x, id).registered) >= staleList {
			z.brokerVanished(x, t, id)
		}
	}
	for _, id := range slices.Sorted(maps.Keys(listed)) {
		if _, known := t.live[id]; !known && t.listed.IsZero() {
			t.setLive(id, true)
			x.beginBroker(event.BrokerState, event.Debug, id, "")
			x.send()
		}
	}
	t.listed = x.time
}

// noticeAbsent is for a capture that began in mid-stream, and so has no earlier list.
// A broker that is in sync, and missing from the list of a moment ago, has just gone.
func (z *zooKeeper) noticeAbsent(x *exchange, t *tree, state zookeeper.State) {
	if state.Leader < 0 || x.time.Sub(t.stirred.time) >= aftershock || t.listed.Before(t.stirred.time.Add(-settleTime)) {
		return
	}
	for _, id := range state.ISR {
		if _, known := t.live[id]; !known {
			z.brokerVanished(x, t, id)
		}
	}
}

// brokerVanished follows a registration that is gone, though its end was not seen.
func (z *zooKeeper) brokerVanished(x *exchange, t *tree, id int32) {
	path := t.registration(id)
	if z.holders[path] == nil {
		if s := z.lostSession(x.time); s != nil && s.role != event.RoleConsumer {
			s.owner = brokerOwner(t, id)
			z.hold(x, s, path, 0)
		}
	}
	noticed := x.context
	if x.time.Sub(t.stirred.time) < settleTime {
		noticed = t.stirred
	}
	if !z.vanished(noticed, path) {
		z.brokerGone(x, t, id, nil)
	}
}

// brokerGone reports a broker's end. s is its session, if that is known.
func (z *zooKeeper) brokerGone(x *exchange, t *tree, id int32, s *session) {
	isLive, known := t.live[id]
	if known && !isLive {
		return
	}
	t.setLive(id, false)
	t.lastGone = departure{event.Some(id), x.time}
	b := z.brokers.get(x, id)
	if !b.gone {
		if s != nil && s.ended == event.StateClosed {
			z.brokers.shuttingDown(x, id)
		}
		b.gone = true
		e := x.beginBroker(event.BrokerChange, event.Info, id, "")
		e.Change = event.ChangeGone
		e.Reason = reasonOfEnd(s)
		if e.Reason == event.ReasonSessionExpired {
			e.First = s.lastHeard
		}
		if e.Reason == event.ReasonSessionExpired && s.killed {
			e.First = s.left
			e.ClosedBy = event.PartyClient
		}
		if len(b.addresses) > 0 {
			e.Address = b.addresses[0]
		}
		x.send()
	}
	if t.election != nil && t.election.epoch.Known {
		t.reportElection()
	}
}
