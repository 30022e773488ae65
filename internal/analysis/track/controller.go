package track

import (
	"time"

	"kafkatap/decode/event"
	"kafkatap/internal/analysis/identity"
)

// controllers follows which node controls each cluster.
type controllers map[*identity.Cluster]controller

type controller struct {
	id, epoch event.Opt[int32]
	changed   time.Time
}

// observe notes who the controller is. isChange is true if the source says
// that it is newly elected.
func (cs controllers) observe(x *exchange, id int32, epoch event.Opt[int32], isChange bool) {
	previous := cs[x.cluster()]
	switch {
	case id < 0, epoch.Known && previous.epoch.Known && epoch.Value <= previous.epoch.Value:
		return
	case !epoch.Known && (previous.id.Is(id) || x.time.Sub(previous.changed) < staleList):
		return
	}
	current := controller{id: event.Some(id), epoch: epoch, changed: previous.changed}
	if !previous.id.Is(id) && (previous.id.Known || isChange) {
		current.changed = x.time
		e := x.begin(event.ControllerChange, event.Info)
		e.PreviousController = previous.id
		e.Controller = current.id
		e.ControllerEpoch = epoch
		x.send()
	}
	cs[x.cluster()] = current
}
