package track

import (
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"

	"kafkatap/decode/event"
	"kafkatap/internal/kafka/schema"
)

func describeInitProducerID(x *exchange) {
	// A producer that is only idempotent sends a timeout that means nothing.
	if x.event.TransactionalID != "" {
		x.event.TimeoutMillis = event.Natural(x.request.Get("transaction_timeout_millis").Int())
	}
	if x.succeeded() {
		x.event.ProducerID = event.Natural(x.response.Get("producer_id").Int())
		x.event.ProducerEpoch = event.Natural(int16(x.response.Get("producer_epoch").Int()))
	}
}

// describeAddPartitions reads a producer's request, or from version 4 a
// broker's, which may be for several transactions.
func describeAddPartitions(x *exchange) {
	addPartitionsOf(x, x.request)
	for transaction := range x.request.Get("transactions").All() {
		addPartitionsOf(x, transaction)
	}
	asked := partitionIndex{list: x.partitions}
	x.noteErrorCodes(&asked, x.response)
	for transaction := range x.response.Get("transactions").All() {
		x.noteErrorCodes(&asked, transaction)
	}
	if code := int16(x.response.Get("error_code").Int()); code != 0 {
		for i := range x.partitions {
			x.partitions[i].ErrorCode = code
		}
	}
}

func addPartitionsOf(x *exchange, transaction schema.Value) {
	for topic := range transaction.Get("topics").All() {
		name, id := x.namesIn(topic)
		for index := range topic.Get("partitions").All() {
			x.addPartition(name, id, int32(index.Int()))
		}
	}
}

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

// openStates are those in which a transaction may still hold readers back.
var openStates = []string{"Ongoing", "PrepareCommit", "PrepareAbort", "PrepareEpochFence"}

// followDescribedProducers reports the open transactions that a partition's leader knows of.
func followDescribedProducers(x *exchange) {
	_, response := parse[*kmsg.DescribeProducersRequest, *kmsg.DescribeProducersResponse](x)
	if response == nil {
		return
	}
	for _, topic := range response.Topics {
		for _, p := range topic.Partitions {
			for _, producer := range p.ActiveProducers {
				if p.ErrorCode != 0 || producer.CurrentTxnStartOffset < 0 {
					continue
				}
				e := x.begin(event.TransactionState, event.Debug)
				e.Topic = topic.Topic
				e.Partition = event.Some(p.Partition)
				e.Offset = event.Some(producer.CurrentTxnStartOffset)
				e.ProducerID = event.Some(producer.ProducerID)
				e.ProducerEpoch = event.Natural(int16(producer.ProducerEpoch))
				// The leader does not say when it began, which was no later than this.
				e.First = timeOf(producer.LastTimestamp)
				x.send()
			}
		}
	}
}

// followDescribedTransactions reports each partition of the open transactions
// that a coordinator describes.
func followDescribedTransactions(x *exchange) {
	_, response := parse[*kmsg.DescribeTransactionsRequest, *kmsg.DescribeTransactionsResponse](x)
	if response == nil {
		return
	}
	for _, t := range response.TransactionStates {
		if t.ErrorCode != 0 || !slices.Contains(openStates, t.State) {
			continue
		}
		report := func(topic string, partition event.Opt[int32]) {
			e := x.begin(event.TransactionState, event.Debug)
			e.TransactionalID = t.TransactionalID
			e.State = event.State(t.State)
			e.ProducerID = event.Natural(t.ProducerID)
			e.ProducerEpoch = event.Natural(t.ProducerEpoch)
			e.TimeoutMillis = event.Natural(int64(t.TimeoutMillis))
			e.First = timeOf(t.StartTimestamp)
			e.Topic = topic
			e.Partition = partition
			x.send()
		}
		if len(t.Topics) == 0 {
			report("", event.Opt[int32]{})
		}
		for _, topic := range t.Topics {
			for _, partition := range topic.Partitions {
				report(topic.Topic, event.Some(partition))
			}
		}
	}
}

func followListedTransactions(x *exchange) {
	_, response := parse[*kmsg.ListTransactionsRequest, *kmsg.ListTransactionsResponse](x)
	if response == nil || response.ErrorCode != 0 {
		return
	}
	for _, t := range response.TransactionStates {
		if slices.Contains(openStates, t.TransactionState) {
			e := x.begin(event.TransactionState, event.Debug)
			e.TransactionalID = t.TransactionalID
			e.State = event.State(t.TransactionState)
			e.ProducerID = event.Natural(t.ProducerID)
			x.send()
		}
	}
}

// timeOf returns the zero time for a timestamp that is missing, or that RFC 3339 cannot spell.
func timeOf(unixMillis int64) time.Time {
	const year10000 = 253_402_300_800_000
	if unixMillis <= 0 || unixMillis >= year10000 {
		return time.Time{}
	}
	return time.UnixMilli(unixMillis).UTC()
}
