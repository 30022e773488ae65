package track

import "kafkatap/decode/event"

// observeController notes who the controller is. isChange is true if the
// source says that it is newly elected.
func (t *Tracker) observeController(id int32, epoch event.Opt[int32], isChange bool) {
	c := t.call.conn.cluster
	switch {
	case id < 0, epoch.Known && c.controllerEpoch.Known && epoch.Value <= c.controllerEpoch.Value:
		return
	case !epoch.Known && (c.controller.Is(id) || t.scene.time.Sub(c.controllerChanged) < staleList):
		return
	}
	previous := c.controller
	c.controller = event.Some(id)
	c.controllerEpoch = epoch
	if previous.Is(id) || !previous.Known && !isChange {
		return
	}
	c.controllerChanged = t.scene.time
	e := t.begin(event.ControllerChange, event.Info)
	e.PreviousController = previous
	e.Controller = c.controller
	e.ControllerEpoch = epoch
	t.send()
}
