package track

import (
	"cmp"
	"encoding/base64"
	"unicode/utf8"

	"github.com/twmb/franz-go/pkg/kmsg"

	"kafkatap/decode"
	"kafkatap/decode/event"
	"kafkatap/internal/bounded/budget"
	"kafkatap/internal/kafka/records"
	"kafkatap/internal/kafka/redact"
	"kafkatap/internal/kafka/wire"
)

// recordSet is one partition's records in the current exchange.
type recordSet struct {
	*event.PartitionData
	raw     []byte
	isFetch bool
	// answer is the broker's to a write, if it was seen.
	answer *kmsg.ProduceResponseTopicPartition
	aborts records.Aborts
	// acquired is valid if isShared is true.
	isShared bool
	acquired acquired
}

// reportRecords follows the exchange's own event, whose partitions are in the
// order of the message that holds the records.
func reportRecords(x *exchange, reader *records.Reader) {
	if len(x.partitions) == 0 || x.Request.Skimmed || x.Response.Skimmed {
		return
	}
	if x.key() != kmsg.Produce && x.Outcome != decode.Answered {
		return
	}
	defer reader.Release()
	next := 0
	report := func(set recordSet) {
		set.PartitionData = &x.partitions[next]
		next++
		reportSet(x, reader, &set)
	}
	switch x.key() {
	case kmsg.Produce:
		request, response := parse[*kmsg.ProduceRequest, *kmsg.ProduceResponse](x)
		answers := produceAnswers(x, response)
		for _, topic := range request.Topics {
			name, id := x.topicNames(topic.Topic, topic.TopicID)
			for _, p := range topic.Partitions {
				report(recordSet{raw: p.Records, answer: answers[partitionKey{cmp.Or(id, name), p.Partition}]})
			}
		}
	case kmsg.Fetch:
		_, response := parse[*kmsg.FetchRequest, *kmsg.FetchResponse](x)
		for _, topic := range response.Topics {
			for _, p := range topic.Partitions {
				report(recordSet{raw: p.RecordBatches, isFetch: true, aborts: abortsOf(&p)})
			}
		}
	case kmsg.ShareFetch:
		_, response := parse[*kmsg.ShareFetchRequest, *kmsg.ShareFetchResponse](x)
		for _, topic := range response.Topics {
			for _, p := range topic.Partitions {
				report(recordSet{raw: p.Records, isFetch: true, isShared: true, acquired: p.AcquiredRecords})
			}
		}
	}
}

func produceAnswers(x *exchange, response *kmsg.ProduceResponse) map[partitionKey]*kmsg.ProduceResponseTopicPartition {
	if response == nil {
		return nil
	}
	answers := map[partitionKey]*kmsg.ProduceResponseTopicPartition{}
	for _, topic := range response.Topics {
		name, id := x.topicNames(topic.Topic, topic.TopicID)
		for i := range topic.Partitions {
			answers[partitionKey{cmp.Or(id, name), topic.Partitions[i].Partition}] = &topic.Partitions[i]
		}
	}
	return answers
}

func reportSet(x *exchange, reader *records.Reader, set *recordSet) {
	// The broker numbers a write's records on from the offset in its answer.
	written := set.Offset
	rest := set.raw
	for batch := range wire.Batches(set.raw, false) {
		rest = rest[batch.Size:]
		aborted := set.aborts.Covers(batch)
		for record, err := range reader.Records(batch) {
			if err != nil {
				written.Known = false
				reportBadBatch(x, set, event.Some(batch.FirstOffset), batch.Size, err)
				break
			}
			if set.isShared && set.acquired.count(record.Offset, record.Offset) == 0 {
				continue
			}
			cost, affordable := affordRecord(x, record)
			if !affordable {
				written.Value++
				continue
			}
			e := beginInSet(x, set, event.Record, event.Info)
			describeRecord(e, batch, record)
			if set.isFetch {
				e.Offset = event.Some(record.Offset)
				e.Aborted = aborted
				e.ReplicaID = x.event.ReplicaID
				e.BeforeFetchOffset = set.Offset.Known && record.Offset < set.Offset.Value
			} else {
				describeWrite(x, e, set.answer, written)
				written.Value++
			}
			x.send()
			budget.Give(cost)
		}
	}
	if err := records.Leftover(rest, set.isFetch); err != nil {
		reportBadBatch(x, set, event.Opt[int64]{}, len(rest), err)
	}
}

// affordRecord takes room to print a large record, or says that it is left out.
func affordRecord(x *exchange, record records.Record) (taken int, ok bool) {
	size := len(record.Key) + len(record.Value)
	for _, h := range record.Headers {
		size += len(h.Key) + len(h.Value)
	}
	if size <= budget.Large {
		return 0, true
	}
	if !budget.TakeOrCollect(printedBytes * size) {
		x.reportUnprinted("largest records", printedBytes*size)
		return 0, false
	}
	return printedBytes * size, true
}

func beginInSet(x *exchange, set *recordSet, kind event.Kind, level event.Level) *event.Event {
	e := x.beginPartition(kind, level, set.PartitionData)
	e.Direction = event.DirectionFetch
	if !set.isFetch {
		// The records were in the request, which is the packet to look at.
		at := &x.Request.At
		e.Time = at.Time
		e.Packet = at.Packet
		e.File = at.File
		e.Direction = event.DirectionProduce
	}
	return e
}

func reportBadBatch(x *exchange, set *recordSet, offset event.Opt[int64], size int, err error) {
	e := beginInSet(x, set, event.Undecoded, event.Warn)
	e.Reason = "a batch of " + e.PartitionName() + " cannot be read: " + err.Error()
	e.Bytes = event.Some(int64(size))
	if set.isFetch {
		e.Offset = offset
	}
	x.send()
}

func describeWrite(x *exchange, e *event.Event, answer *kmsg.ProduceResponseTopicPartition, offset event.Opt[int64]) {
	e.Outcome = x.event.Outcome
	e.Acks = x.event.Acks
	e.TransactionalID = x.event.TransactionalID
	if offset.Known {
		e.Offset = offset
	}
	switch {
	case answer == nil:
	case answer.ErrorCode != 0:
		setError(e, answer.ErrorCode, deref(answer.ErrorMessage))
	case answer.LogAppendTime > 0:
		e.Timestamp = event.Some(answer.LogAppendTime)
		e.LogAppendTime = true
	}
}

func describeRecord(e *event.Event, batch wire.Batch, record records.Record) {
	e.Timestamp = event.Natural(record.Timestamp)
	e.LogAppendTime = record.AppendTime
	e.Magic = event.Some(int16(batch.Magic))
	e.Codec = event.Codec(batch.CodecName())
	e.Transactional = batch.Transactional
	if batch.ProducerID >= 0 {
		e.ProducerID = event.Some(batch.ProducerID)
		e.ProducerEpoch = event.Some(batch.ProducerEpoch)
		e.Sequence = event.Natural(record.Sequence)
	}
	if batch.Control {
		e.Control = event.Control(records.ControlName(record.Key))
		return
	}
	e.Size = event.Some(int64(len(record.Key) + len(record.Value)))
	e.Key, e.KeyEncoding = printable(record.Key)
	if redact.IsSecretRecord(e.Topic, record.Key, record.Value) {
		e.Value = event.Some(redact.Placeholder)
		return
	}
	e.Value, e.ValueEncoding = printable(record.Value)
	if id, ok := records.SchemaID(record.Key); ok {
		e.KeySchemaID = event.Some(id)
	}
	if id, ok := records.SchemaID(record.Value); ok {
		e.SchemaID = event.Some(id)
	}
	for _, h := range record.Headers {
		header := event.Header{Key: string(h.Key)}
		header.Value, header.ValueEncoding = printable(h.Value)
		e.Headers = append(e.Headers, header)
	}
}

func printable(data []byte) (text event.Opt[string], encoding event.Encoding) {
	switch {
	case data == nil:
		return text, ""
	case utf8.Valid(data):
		return event.Some(string(data)), ""
	}
	return event.Some(base64.StdEncoding.EncodeToString(data)), event.EncodingBase64
}
