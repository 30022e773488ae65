package journey

import (
	"slices"

	"kafkatap/decode/event"
	"kafkatap/internal/bounded"
)

const (
	maxTransactions         = 10_000
	maxProducersOfPartition = 1_000
	maxCommitsOfTransaction = 1_000
)

type transactionKey struct{ cluster, id string }

// transaction is what waits for the end of a producer's open transaction.
type transaction struct {
	journeys []*journey
	commits  []commit
	// inDoubt is true if a request to end it got no answer.
	inDoubt bool
}

func (t *Tracer) transactionKey(e *event.Event) transactionKey {
	return transactionKey{cluster: t.partitions.cluster(e.ClusterID), id: e.TransactionalID}
}

func (t *Tracer) transactionOf(e *event.Event) *transaction {
	key := t.transactionKey(e)
	tx := t.transactions[key]
	if tx == nil {
		tx = &transaction{}
		bounded.Put(&t.transactions, maxTransactions, key, tx)
	}
	return tx
}

func (t *Tracer) joinTransaction(j *journey, e *event.Event) {
	tx := t.transactionOf(e)
	tx.journeys = appendUndecided(tx.journeys, j)
}

func (tx *transaction) offer(c commit) {
	tx.commits = appendLatest(tx.commits, c, maxCommitsOfTransaction)
}

// appendUndecided clears a full list of the journeys that no longer wait.
func appendUndecided(list []*journey, j *journey) []*journey {
	if len(list) == cap(list) {
		list = slices.DeleteFunc(list, func(old *journey) bool { return old.current() == nil || old.current().ended })
		list = slices.Grow(list, len(list))
	}
	return append(list, j)
}

// transactionRequest takes the exchanges that decide a transaction without saying so.
func (t *Tracer) transactionRequest(e *event.Event) {
	if e.TransactionalID == "" {
		return
	}
	key := t.transactionKey(e)
	tx := t.transactions[key]
	switch {
	case tx == nil:
	case e.API == "EndTxn" && e.Outcome != event.OutcomeAnswered:
		tx.inDoubt = true
	case e.API == "InitProducerId" && e.ProducerID.Known:
		// The coordinator aborts what the id's last producer left open.
		if !tx.inDoubt {
			decide(tx.journeys, stepAt(event.StepTransactionAborted, e.Time, &e.Origin))
		}
		delete(t.transactions, key)
	}
}

func (t *Tracer) transactionEnded(e *event.Event) {
	tx := t.transactionOf(e)
	delete(t.transactions, t.transactionKey(e))
	if e.Result == event.ResultAbort {
		decide(tx.journeys, stepAt(event.StepTransactionAborted, e.Time, &e.Origin))
		return
	}
	decide(tx.journeys, stepAt(event.StepTransactionCommitted, e.Time, &e.Origin))
	for _, c := range tx.commits {
		c.apply(e)
	}
}

func decide(journeys []*journey, result step) {
	for _, j := range journeys {
		j = j.current()
		if j != nil && !j.ended {
			j.ended = true
			j.add(result)
		}
	}
}

func (p *tracedPartition) awaitMarker(j *journey, producerID int64) {
	// A reader that goes round in circles must not make the list grow.
	fetches := 0
	for i := range j.steps {
		if j.steps[i].Kind == event.StepFetched || j.steps[i].Kind == event.StepReplicated {
			fetches++
		}
	}
	if fetches == 1 {
		bounded.Put(&p.undecided, maxProducersOfPartition, producerID, appendUndecided(p.undecided[producerID], j))
	}
}

// marker gives the result of a transaction whose producer was not seen to end it.
func (t *Tracer) marker(e *event.Event) {
	kind := event.StepTransactionCommitted
	if e.Control == event.ControlAbort {
		kind = event.StepTransactionAborted
	}
	p := t.partitionOf(e)
	var covered, later []*journey
	for _, j := range p.undecided[e.ProducerID.Value] {
		j = j.current()
		switch {
		case j == nil:
		case slices.Min(j.offsets) < e.Offset.Value:
			covered = append(covered, j)
		default:
			later = append(later, j)
		}
	}
	result := stepAt(kind, e.Time, &e.Origin)
	result.Offset = e.Offset
	decide(covered, result)
	delete(p.undecided, e.ProducerID.Value)
	if later != nil {
		p.undecided[e.ProducerID.Value] = later
	}
}
