package track

import (
	"time"

	"kafkatap/decode/event"
	"kafkatap/internal/zookeeper"
)

// election is a new controller that has not been reported yet. Its epoch is written
// a moment later and, in mid-stream, its predecessor shows later still.
type election struct {
	at           context
	id           int32
	epoch        event.Opt[int32]
	previous     event.Opt[int32]
	previousLost time.Time
}

// controller follows /controller.
func (z *zooKeeper) controller(x *exchange, t *tree, st *step) {
	id, ok := zookeeper.ReadBrokerID(st.Role, st.Data())
	if !ok {
		return
	}
	known := z.controllers[t.cluster()]
	isElected := st.Op.IsCreate() || !known.id.Is(id) && (known.id.Known || !t.controllerLost.IsZero())
	switch {
	case isElected:
		t.reportElection()
		t.election = &election{at: x.context, id: id, previous: known.id, previousLost: t.controllerLost}
		z.controllers[t.cluster()] = controller{id: event.Some(id), epoch: known.epoch, changed: x.time}
	case !known.id.Known:
		z.controllers.observe(x, id, event.Opt[int32]{}, false)
		fallthrough
	case !t.toldController:
		x.beginBroker(event.BrokerState, event.Debug, id, "").Controller = event.Some(id)
		x.send()
	}
	t.toldController = true
	t.controllerLost = time.Time{}
}

// controllerEpoch follows /controller_epoch, which the winner of an election raises.
func (z *zooKeeper) controllerEpoch(t *tree, st *step) {
	epoch, ok := zookeeper.ReadNumber(st.Data())
	if !ok || st.Op == zookeeper.GetData || t.election == nil {
		return
	}
	t.election.epoch = event.Some(int32(epoch))
	known := z.controllers[t.cluster()]
	known.epoch = t.election.epoch
	z.controllers[t.cluster()] = known
	if t.election.previous.Known || t.election.previousLost.IsZero() || t.wentWithController() {
		t.reportElection()
	}
}

// wentWithController reports whether a broker went at the moment that /controller did.
func (t *tree) wentWithController() bool {
	return t.lastGone.id.Known && t.lastGone.at.Sub(t.election.previousLost).Abs() < aftershock
}

func (t *tree) reportElection() {
	won := t.election
	if won == nil {
		return
	}
	e := won.at.begin(event.ControllerChange, event.Info)
	e.Controller = event.Some(won.id)
	e.ControllerEpoch = won.epoch
	e.PreviousController = won.previous
	if !won.previous.Known && t.wentWithController() {
		e.PreviousController = t.lastGone.id
	}
	if !won.previousLost.IsZero() {
		e.First = won.previousLost
	}
	t.election = nil
	won.at.send()
}
