package report

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"kafkatap/decode/event"
)

// The states that traffic shows. A coordinator may also name others.
const (
	transactionOpen   = "open"
	transactionIdle   = "idle"
	transactionFenced = "fenced"
)

// maxTransactionPartitions are listed for one transaction.
const maxTransactionPartitions = 8

// transactionKey has a transactional id, or else the id of a producer that a
// partition's leader described.
type transactionKey struct {
	id       string
	producer event.Opt[int64]
}

type transactionFacts struct {
	clientID string
	site     serial
	producer event.Opt[int64]
	state    string
	// since is when the last transaction began. until is when it was seen to be
	// fenced. Both are in Unix milliseconds, or 0.
	since, until    int64
	timeout         event.Opt[int64]
	commits, aborts int64
	// partitions is an array, so that a snapshot copies it with its row.
	partitions [maxTransactionPartitions]TransactionPartition
	listed     int
}

func (t *transactionFacts) begin(now int64) {
	if t.state != transactionOpen {
		t.state = transactionOpen
		t.since = now
		t.listed = 0
	}
}

func (t *transactionFacts) end() {
	t.state = transactionIdle
	t.since = 0
	t.listed = 0
}

// add lists a partition, and keeps the first offset that it is given for it.
func (t *transactionFacts) add(p TransactionPartition) {
	for i := range t.partitions[:t.listed] {
		known := &t.partitions[i]
		if known.Topic == p.Topic && known.Partition == p.Partition {
			known.FirstOffset = cmp.Or(known.FirstOffset, p.FirstOffset)
			return
		}
	}
	if t.listed < len(t.partitions) {
		t.partitions[t.listed] = p
		t.listed++
	}
}

func (c *Collector) transaction(e *event.Event, site serial) *transactionFacts {
	key := transactionKey{id: clip(e.TransactionalID)}
	if key.id == "" {
		key.producer = e.ProducerID
	}
	t := &c.transactions.get(clusterTransaction{clip(e.ClusterID), key}, c.now).value
	t.site = site
	return t
}

// clusterTransaction is a transaction as an event named it, perhaps before its
// cluster was known.
type clusterTransaction struct {
	cluster string
	transactionKey
}

// isTransactional is true for what a transactional producer sends.
func isTransactional(e *event.Event) bool {
	const brokersOnlySince = 4
	switch e.API {
	case "Produce", "InitProducerId", "AddOffsetsToTxn", "TxnOffsetCommit", "EndTxn":
		return true
	case "AddPartitionsToTxn":
		return e.APIVersion.Value < brokersOnlySince
	}
	return false
}

func isFencing(name string) bool {
	return name == "PRODUCER_FENCED" || name == "INVALID_PRODUCER_EPOCH"
}

// transactionalExchange takes an exchange that has a transactional id.
func (c *Collector) transactionalExchange(e *event.Event) {
	if e.Outcome != event.OutcomeAnswered || !isTransactional(e) {
		return
	}
	t := c.transaction(e, c.site(e).serial)
	if len(e.Errors) > 0 {
		// A successor's transaction is not ended by its predecessor's errors.
		isOwner := t.clientID == "" || t.clientID == clip(e.ClientID)
		if isOwner && t.state != transactionFenced && slices.ContainsFunc(e.Errors, isFencing) {
			t.clientID = clip(e.ClientID)
			t.state = transactionFenced
			t.until = c.now
		}
		return
	}
	t.clientID = clip(e.ClientID)
	switch e.API {
	case "InitProducerId":
		t.timeout = cmp.Or(e.TimeoutMillis, t.timeout)
		t.end()
	case "EndTxn":
		t.end()
	default:
		t.begin(c.now)
	}
	if e.API != "Produce" {
		return
	}
	for i := range e.Partitions {
		data := &e.Partitions[i]
		t.producer = cmp.Or(data.ProducerID, t.producer)
		t.add(TransactionPartition{Topic: clip(cmp.Or(data.Topic, data.TopicID)), Partition: data.Partition, FirstOffset: data.Offset})
	}
}

func (c *Collector) transactionEnded(e *event.Event) {
	t := c.transaction(e, c.site(e).serial)
	t.clientID = clip(e.ClientID)
	t.end()
	if e.Result == event.ResultCommit {
		t.commits += c.weight(e)
	} else {
		t.aborts += c.weight(e)
	}
}

// transactionDescribed takes what a coordinator or a leader told an admin client.
func (c *Collector) transactionDescribed(e *event.Event) {
	t := c.transaction(e, c.site(e).serial)
	t.producer = cmp.Or(e.ProducerID, t.producer)
	t.timeout = cmp.Or(e.TimeoutMillis, t.timeout)
	t.state = strings.ToLower(clip(string(e.State)))
	if t.state == "" || t.state == "ongoing" {
		t.state = transactionOpen
	}
	if !e.First.IsZero() {
		t.since = e.First.UnixMilli()
	}
	if e.Partition.Known {
		t.add(TransactionPartition{Topic: clip(cmp.Or(e.Topic, e.TopicID)), Partition: e.Partition.Value, FirstOffset: e.Offset})
	}
}

func (b *builder) buildTransactions() {
	// A coordinator's row comes before the leaders' rows for the same producer,
	// and an older row before a newer one.
	slices.SortStableFunc(b.transactions, func(x, y row[clusterTransaction, transactionFacts]) int {
		return cmp.Or(trueFirst(x.key.id != "", y.key.id != ""), cmp.Compare(x.seen, y.seen))
	})
	b.Transactions = []*Transaction{}
	found := map[clusterTransaction]*Transaction{}
	for i := range b.transactions {
		key := b.transactions[i].key
		facts := &b.transactions[i].value
		key.cluster = b.clusterOf(key.cluster, facts.site)
		t := found[key]
		if t == nil {
			t = &Transaction{ClusterID: key.cluster, TransactionalID: key.id}
			found[key] = t
			b.Transactions = append(b.Transactions, t)
		}
		if key.id == "" && t.TransactionalID != "" {
			b.addPartitions(t, facts)
			continue
		}
		b.updateTransaction(t, facts)
		found[clusterTransaction{key.cluster, transactionKey{producer: facts.producer}}] = t
	}
	slices.SortStableFunc(b.Transactions, func(x, y *Transaction) int {
		return cmp.Or(cmp.Compare(y.OpenMillis.Value, x.OpenMillis.Value), cmp.Compare(x.ClusterID, y.ClusterID), cmp.Compare(x.TransactionalID, y.TransactionalID))
	})
}

// updateTransaction lays newer facts over a transaction.
func (b *builder) updateTransaction(t *Transaction, facts *transactionFacts) {
	t.ClientID = cmp.Or(facts.clientID, t.ClientID)
	t.ProducerID = cmp.Or(facts.producer, t.ProducerID)
	t.TimeoutMillis = cmp.Or(facts.timeout, t.TimeoutMillis)
	t.Commits += facts.commits
	t.Aborts += facts.aborts
	t.State = cmp.Or(facts.state, t.State)
	t.OpenSince = time.Time{}
	t.OpenMillis = event.Opt[int64]{}
	t.Partitions = nil
	b.addPartitions(t, facts)
	if facts.since == 0 {
		return
	}
	until := b.latest
	if facts.state == transactionFenced {
		until = facts.until
	}
	t.OpenSince = time.UnixMilli(facts.since).UTC()
	t.OpenMillis = event.Some(max(until-facts.since, 0))
}

func (b *builder) addPartitions(t *Transaction, facts *transactionFacts) {
	for _, p := range facts.partitions[:facts.listed] {
		p.Topic = cmp.Or(b.topicNames[p.Topic], p.Topic)
		i := slices.IndexFunc(t.Partitions, func(known TransactionPartition) bool { return known.Topic == p.Topic && known.Partition == p.Partition })
		if i < 0 {
			t.Partitions = append(t.Partitions, p)
		} else {
			t.Partitions[i].FirstOffset = cmp.Or(p.FirstOffset, t.Partitions[i].FirstOffset)
		}
	}
}

// asEvent gives a transaction's names to a Scope.
func (t *Transaction) asEvent() *event.Event {
	e := &event.Event{Origin: event.Origin{ClientID: t.ClientID}}
	for _, p := range t.Partitions {
		e.Topics = append(e.Topics, p.Topic)
	}
	return e
}
