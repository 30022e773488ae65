package track

import "kafkatap/decode/event"

func followEndTransaction(x *exchange) {
	if !x.succeeded() {
		return
	}
	level := event.Info
	result := event.ResultAbort
	if x.request.Get("commit").Int() != 0 {
		level = event.Debug
		result = event.ResultCommit
	}
	e := x.begin(event.Transaction, level)
	e.TransactionalID = x.event.TransactionalID
	e.Result = result
	x.send()
}
