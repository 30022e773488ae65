package diagnose

import (
	"fmt"
	"time"

	"kafkatap/decode/event"
)

// One refusal is a finding: the producer's open transaction is lost.
var producerFenced = &kind{"producer_fenced", event.Error, 5 * time.Minute}

// producer is whoever last claimed a transactional id.
type producer struct {
	client  *client
	name    string
	started instant
	packet  place
}

type fencing struct {
	finding
	successors names
}

func (d *diagnoser) producerStarted(e *event.Event, c *conn) {
	if e.TransactionalID == "" {
		return
	}
	// The old producer is fenced as soon as the new one asks, even if that one
	// is told to wait.
	*entry(d, d.producers, nameKey{c.cluster, e.TransactionalID}, maxEntries, "transactional ids") = producer{c.client, clientName(e), d.at, placeOf(e)}
}

func (d *diagnoser) fenced(e *event.Event, c *conn) {
	if e.TransactionalID == "" {
		return // a producer that is only idempotent takes a new epoch and retries
	}
	f := open[fencing](d, producerFenced, c.cluster, e.TransactionalID, e)
	f.noteClient(e)
	if p := d.producers[nameKey{c.cluster, e.TransactionalID}]; p != nil && p.client != c.client {
		f.successors.add(p.name + when(p.client.host != c.client.host, " on "+p.client.host))
		f.cite(p.packet)
	}
	d.raise(f)
}

func (f *fencing) describe() (msg, advice string) {
	why := "Another producer started with the same id, or a transaction outlasted transaction.timeout.ms"
	advice = "Give each running producer a transactional.id of its own. A fenced producer must be closed; if it was being replaced, this is as intended."
	if len(f.successors.list) > 0 {
		why = f.successors.String() + " had started with the same id"
	} else {
		advice += " If no other producer has this id, raise transaction.timeout.ms or commit sooner."
	}
	return sentences(fmt.Sprintf("%s lost the transactional id %s and was refused %s, so its open transaction was aborted", f.clients, f.about.TransactionalID, f.often()), why), advice
}
