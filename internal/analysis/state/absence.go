package state

import (
	"cmp"
	"slices"
	"time"

	"kafkatap/decode/event"
	"kafkatap/internal/netaddr"
)

const (
	// DetectionTime is less than any cluster takes to notice a crash (9 s under
	// KRaft, 6 or 18 s under ZooKeeper). One that knows sooner was told.
	DetectionTime = 3 * time.Second
	// handOverTime is how long before its end a broker may start to shut down.
	handOverTime = 30 * time.Second
	// aftermath is how long after its return news of an absence still arrives.
	aftermath = 15 * time.Second
	// maxAbsences bounds those of a cluster, which are searched in turn.
	maxAbsences = 256
)

// Absence is a time in which a broker could not be dialled, or was out of its cluster.
type Absence struct {
	Slots
	Broker *Broker
	// Since is its first sign, and Last its latest. Removed is when the cluster
	// was seen to drop the broker, and Back when it was seen again.
	Since, Last, Removed, Back Instant
	Dials                      Dials
	// HungUp is true if it began with the broker closing its connections.
	HungUp bool
	// Silence is set if the broker had stopped answering before, and closed nothing.
	Silence *Silence
	// AnsweredOthers is true if it went on answering while dials to it failed.
	AnsweredOthers bool
	// SessionExpired is true if it left the cluster when its ZooKeeper session expired.
	SessionExpired bool
	// Moves counts the partitions that got a new leader.
	Moves  int64
	Places []Place
	// Expired is true once it has left the cluster's list.
	Expired bool

	listeners []*Listener
	// announced, fenced and handedOver say what came before the broker left.
	announced, fenced, handedOver bool
	// stillLeading is true if the cluster sent clients to it after it had gone, and
	// heldWrites if other leaders waited for it.
	stillLeading, heldWrites bool
}

// Orderly reports whether the traffic shows a shutdown on purpose.
func (a *Absence) Orderly() bool {
	if a.announced {
		return true
	}
	toldCluster := a.Removed != 0 && a.HungUp && a.Removed-a.Since < DetectionTime
	return !a.Unannounced() && (toldCluster || a.handedOver && a.ProcessEnded())
}

// Crashed reports whether the traffic shows an end that the cluster was not told of.
func (a *Absence) Crashed() bool {
	return !a.announced && a.Removed != 0 && a.ProcessEnded() && a.Unannounced()
}

// HandedOver reports whether the broker gave up partitions before it went.
func (a *Absence) HandedOver() bool { return a.announced || a.handedOver && !a.Unannounced() }

// Unannounced reports whether the cluster had to find out by itself.
func (a *Absence) Unannounced() bool {
	return a.fenced || a.SessionExpired || a.stillLeading || a.heldWrites
}

// ProcessEnded is true if the broker's host showed that nothing was listening any more.
func (a *Absence) ProcessEnded() bool { return a.HungUp || a.Dials.Reason == event.ReasonRefused }

// Answering reports whether the broker has answered since the first failed dial.
func (a *Absence) Answering() bool {
	return slices.ContainsFunc(a.listeners, func(l *Listener) bool { return l.Answered > a.Dials.First })
}

// Concerns reports whether a broker is the absent one, under any of its names.
func (a *Absence) Concerns(b *Broker) bool {
	return a.Broker == b || slices.ContainsFunc(a.listeners, func(l *Listener) bool { return l.Address == b.Address })
}

// During reports whether the absence overlaps a stretch of time.
func (a *Absence) During(since, until Instant) bool {
	return a.Since <= until+time.Second && (a.Back == 0 || a.Back >= since)
}

// AbsenceOf returns a broker's latest absence, or nil.
func (c *Cluster) AbsenceOf(id event.Opt[int32]) *Absence {
	for _, a := range slices.Backward(c.Absences) {
		if id.Known && a.Broker.ID == id {
			return a
		}
	}
	return nil
}

// AbsenceAt returns the absence that an address is part of, or nil.
func (c *Cluster) AbsenceAt(l *Listener, id event.Opt[int32]) *Absence {
	if a := c.AbsenceOf(id); a != nil {
		return a
	}
	for _, a := range c.Absences {
		// Ports of one host that fall silent together are one process.
		together := (!id.Known || !a.Broker.ID.Known) && (l.dropped == 0 || (l.dropped-a.Since).Abs() < DetectionTime)
		if slices.Contains(a.listeners, l) || together && netaddr.Host(a.Broker.Address) == netaddr.Host(l.Address) {
			return a
		}
	}
	return nil
}

// IdentifyAbsence returns a broker's absence, which may so far have lacked an id.
func (s *State) IdentifyAbsence(c *Cluster, id event.Opt[int32]) *Absence {
	if a := c.AbsenceOf(id); a != nil || !id.Known {
		return a
	}
	for _, a := range c.Absences {
		if !a.Broker.ID.Known && a.Back == 0 {
			named := s.BrokerWithID(c, id.Value)
			named.Address = cmp.Or(named.Address, a.Broker.Address)
			a.Broker = named
			return a
		}
	}
	return nil
}

func (s *State) beginAbsence(b *Broker, hungUpAt Instant) *Absence {
	a := &Absence{Broker: b, Since: s.At, Last: s.At}
	if hungUpAt != 0 && s.At-hungUpAt < handOverTime {
		a.Since = min(s.At, hungUpAt)
		a.HungUp = true
	}
	// A broker that wakes from a freeze refuses writes too, but hands nothing over.
	woke := b.spoke != 0 && a.Since-b.spoke < handOverTime
	a.handedOver = b.handedOver != 0 && b.handedOver < a.Since && a.Since-b.handedOver < handOverTime && !woke && b.Silence == nil
	a.HungUp = a.HungUp && b.Silence == nil
	if !a.HungUp {
		a.Silence = b.lastSilence(s.At)
	}
	c := b.Cluster
	if s.Room(len(c.Absences), Fixed(maxAbsences), "brokers that are down") {
		c.Absences = append(c.Absences, a)
	}
	return a
}

func (a *Absence) note(e *event.Event, at Instant) {
	const mostPlaces = 8
	a.Last = max(a.Last, at)
	if len(a.Places) < mostPlaces {
		a.Places = append(a.Places, PlaceOf(e))
	}
}

// dropped notes what may prove to be the first sign of an absence.
func (s *State) dropped(c *Conn) {
	// A broker that closes its connections after the cluster has dropped it was still running.
	if a := c.Cluster.AbsenceOf(c.Broker.ID); a != nil && a.Back == 0 && a.Silence == nil && a.Dials.Count == 0 && s.At-a.Removed < handOverTime {
		a.HungUp = true
	}
	if l := c.Listener; l.dropped == 0 || s.At-l.dropped > time.Minute {
		l.dropped = s.At
	}
	if b := c.Broker; b.dropped <= b.Answered || s.At-b.dropped > time.Minute {
		b.dropped = s.At
	}
}

// DialledListener returns the listener of a failed dial.
func (s *State) DialledListener(e *event.Event) *Listener {
	return s.Listener(cmp.Or(e.Broker, e.Host))
}

func (s *State) dialFailed(e *event.Event) {
	b := s.Broker(e)
	c := b.Cluster
	l := s.DialledListener(e)
	c.Disturbed = s.At
	if b.Reached > b.Dials.Last {
		b.Dials = Dials{}
	}
	b.Dials.add(e, s.At)
	a := c.AbsenceAt(l, e.BrokerID)
	if a != nil && a.Back != 0 && s.At-a.Back > DetectionTime {
		a = nil
	}
	if a == nil {
		// An advertised address that never worked may just be wrong.
		advertised := l.Advertised || s.Listener(e.Host).Advertised
		justDropped := b.dropped != 0 && s.At-b.dropped < handOverTime && b.Dials.Count == 1
		if e.Reason == event.ReasonTLS || advertised && l.Answered == 0 && !l.reachedEarlier && !justDropped {
			return
		}
		a = s.beginAbsence(b, l.dropped)
	}
	const mostListeners = 4
	if len(a.listeners) < mostListeners && !slices.Contains(a.listeners, l) {
		a.listeners = append(a.listeners, l)
	}
	if !a.Broker.ID.Known && b.ID.Known {
		a.Broker = b
	}
	a.AnsweredOthers = a.AnsweredOthers || a.answeredDuringDials(e, l)
	a.Dials.add(e, s.At)
	a.note(e, s.At)
	if a.Removed == 0 && s.At > a.Back {
		a.Back = 0
	}
}

// answeredDuringDials reports whether a listener served others while dials to it timed out.
func (a *Absence) answeredDuringDials(e *event.Event, l *Listener) bool {
	// Answers that were on their way when the dial began do not count.
	const underWay = time.Second / 2
	if a.Dials.Count > 0 {
		return a.Dials.Reason == event.ReasonTimeout && l.Answered > a.Dials.First+underWay
	}
	wasWell := !a.HungUp && a.Silence == nil && a.Removed == 0
	return wasWell && e.Reason == event.ReasonTimeout && !e.First.IsZero() && l.Answered > InstantOf(e.First)+underWay
}

func (s *State) brokerChanged(e *event.Event) {
	b := s.Broker(e)
	c := b.Cluster
	switch e.Change {
	case event.ChangeShuttingDown:
		b.ShuttingDown = s.At
	case event.ChangeFenced, event.ChangeGone:
		c.Disturbed = s.At
		a := s.IdentifyAbsence(c, e.BrokerID)
		if a == nil || a.Back != 0 && s.At-a.Back > DetectionTime {
			a = s.beginAbsence(b, b.lastHangUp())
			a.adoptDials()
		}
		a.note(e, s.At)
		a.Removed = cmp.Or(a.Removed, s.At)
		a.Back = 0
		a.fenced = a.fenced || e.Change == event.ChangeFenced
		a.announced = a.announced || b.ShuttingDown != 0
		if e.Reason == event.ReasonSessionExpired {
			a.expire(e)
		}
	case event.ChangeRegistered, event.ChangeUnfenced:
		b.ShuttingDown = 0
		if a := c.AbsenceOf(e.BrokerID); a != nil && (e.Change == event.ChangeUnfenced || a.Back == 0) {
			a.Back = s.At
			a.note(e, s.At)
		}
	}
}

// expire takes in a broker's end by ZooKeeper, which also knows when it fell silent.
func (a *Absence) expire(e *event.Event) {
	a.SessionExpired = true
	switch {
	case a.Silence != nil:
		a.Since = min(a.Since, a.Silence.Since)
	case !a.HungUp && !e.First.IsZero():
		a.Since = min(a.Since, InstantOf(e.First))
	}
	if e.ClosedBy == event.PartyClient {
		a.HungUp = true
	}
}

// lastHangUp is 0 if the broker has answered since. It may still answer on other
// connections for a moment while it closes them all.
func (b *Broker) lastHangUp() Instant {
	if b.Answered-b.dropped > time.Second {
		return 0
	}
	return b.dropped
}

// adoptDials takes in the failed dials that came before the absence was known.
func (a *Absence) adoptDials() {
	if dials := a.Broker.Dials; dials.Count > 0 && dials.Last > a.Broker.Reached {
		a.Dials = dials
		a.Since = min(a.Since, dials.First)
		a.Places = append(a.Places, dials.Place)
	}
}

// handOver notes the start of what may be an orderly shutdown.
func (b *Broker) handOver(at Instant) {
	if at-b.handedOver >= handOverTime {
		b.handedOver = at
	}
}

// stillListed notes that a Metadata answer names an absent broker as a leader.
func (c *Cluster) stillListed(advertised []event.Advertised, asked Instant) {
	for _, broker := range advertised {
		a := c.AbsenceOf(event.Some(broker.BrokerID))
		if a != nil && broker.Leads && a.Removed == 0 && a.Back == 0 && min(asked, a.Dials.Last)-a.Since >= time.Second {
			a.stillLeading = true
		}
	}
}

func (s *State) reviewAbsences(c *Cluster) {
	for _, a := range c.Absences {
		a.announced = a.announced || a.Back == 0 && a.Broker.ShuttingDown != 0
		// Leaders wait for a follower only until the cluster knows that it has gone.
		a.heldWrites = a.heldWrites || c.replicationHeld != 0 && (c.replicationHeld-a.Since).Abs() < DetectionTime
		for _, l := range a.listeners {
			if a.Back == 0 && a.Removed == 0 && l.Answered > a.Dials.Last {
				a.Back = l.Answered
			}
		}
		if a.Back == 0 && a.Removed != 0 && a.Broker.Answered > max(a.Removed, a.Dials.Last)+DetectionTime {
			a.Back = a.Broker.Answered
		}
		a.Last = max(a.Last, a.Back)
		a.Expired = a.Back != 0 && s.Now-a.Back >= aftermath || s.idle(a.Last)
	}
	c.Absences = slices.DeleteFunc(c.Absences, func(a *Absence) bool { return a.Expired })
}
