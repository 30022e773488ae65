package track

import (
	"cmp"

	"github.com/twmb/franz-go/pkg/kmsg"

	"kafkatap/decode"
	"kafkatap/decode/event"
	"kafkatap/internal/kafka/schema"
)

// reportWaiting describes a request that still waits. Its exchange is yet to
// come, so this works on a copy of the fetch session.
func (t *Tracker) reportWaiting(request *decode.Exchange) {
	x := t.start(request)
	if key := x.key(); key == kmsg.Fetch || key == kmsg.ShareFetch {
		x.session = x.session.Clone()
	}
	x.call.Injected = x.conn.injected[x.CorrelationID]
	t.describe(x)
	x.event.Kind = event.RequestWaiting
	x.event.Outcome = ""
	t.emitter.out.Event(&x.event)
}

// describeTransport adds what the layers below Kafka say of an exchange.
func (x *exchange) describeTransport() {
	if x.Outcome == decode.Unanswered {
		x.event.Lossy = x.Lossy
		x.event.Delivered = delivered(x.Delivered, x.Undelivered)
	}
	if x.Unfinished {
		x.event.Partial = true
		x.describeUnfinishedWrite()
	}
}

func delivered(yes, no bool) event.Opt[bool] {
	return event.Opt[bool]{Value: yes, Known: yes || no}
}

// describeUnfinishedWrite reads a Produce request as far as its first partition.
func (x *exchange) describeUnfinishedWrite() {
	const firstWithTransactions, firstWithTopicIDs = 3, 13
	if x.key() != kmsg.Produce {
		return
	}
	r := schema.Reader{Rest: x.Request.Raw[x.Request.HeaderSize:], Flexible: schema.Request(x.APIKey, x.APIVersion).Flexible}
	var transactionalID, topic []byte
	var topicID [16]byte
	if x.APIVersion >= firstWithTransactions {
		transactionalID = r.Nullable(r.StringLength())
	}
	acks := r.Int16()
	r.Int32() // the timeout
	topics := r.Length()
	if x.APIVersion >= firstWithTopicIDs {
		topicID = r.UUID()
	} else {
		topic = r.Nullable(r.StringLength())
	}
	if r.Failed || topics <= 0 {
		return
	}
	x.event.Acks = event.Some(acks)
	x.event.TransactionalID = string(transactionalID)
	name, id := x.topicNames(string(topic), topicID)
	x.topics = append(x.topics[:0], cmp.Or(name, id))
	partitions := r.Length()
	partition := r.Int32()
	if !r.Failed && partitions > 0 {
		x.partitions = append(x.partitions, event.PartitionData{Topic: name, TopicID: id, Partition: partition})
	}
}
