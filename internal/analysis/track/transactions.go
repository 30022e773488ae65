package track

import "kafkatap/decode/event"

func (t *Tracker) endTransaction() {
	c := &t.call
	if !c.response.Exists() || c.hasError {
		return
	}
	level := event.Info
	result := "abort"
	if c.request.Get("commit").Int() != 0 {
		level = event.Debug
		result = "commit"
	}
	e := t.begin(event.Transaction, level)
	e.TransactionalID = c.event.TransactionalID
	e.Result = event.Result(result)
	t.send()
}
