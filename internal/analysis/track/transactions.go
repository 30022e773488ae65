package track

import "kafkatap/decode/event"

func (t *Tracker) endTransaction() {
	c := &t.call
	if !c.response.Exists() || c.hasError {
		return
	}
	level, result := event.Info, "abort"
	if c.request.Get("commit").Int() != 0 {
		level, result = event.Debug, "commit"
	}
	e := t.begin(event.Transaction, level)
	e.TransactionalID, e.Result = c.event.TransactionalID, result
	t.send()
}
