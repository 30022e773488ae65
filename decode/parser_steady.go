package decode

import (
	"github.com/twmb/franz-go/pkg/kmsg"

	"kafkatap/internal/bounded"
	"kafkatap/internal/kafka/schema"
	"kafkatap/internal/kafka/wire"
)

// Nearly all traffic is Produce and Fetch, for which kmsg allocates every
// nested slice again. These readers fill the same structs in place. They give up
// on anything out of the ordinary, such as a tagged field, and leave it to kmsg.

// maxNames bounds the strings that a Parser keeps for reuse.
const maxNames = 1 << 14

type steadyReader struct {
	schema.Reader
	parser  *Parser
	version int16
	// items counts those of all lists so far.
	items int
}

func (p *Parser) reader(body wire.Body) steadyReader {
	return steadyReader{schema.Reader{Rest: body.Bytes, Flexible: body.Layout.Flexible}, p, body.Version, 0}
}

func (r *steadyReader) nullableName() *string {
	raw := r.Nullable(r.StringLength())
	if raw == nil {
		return nil
	}
	p := r.parser
	name := p.names[string(raw)]
	if name == nil {
		name = new(string(raw))
		// Kafka's own limit on a topic's name keeps the memory small.
		if len(raw) <= 249 {
			bounded.Put(&p.names, maxNames, *name, name)
		}
	}
	return name
}

func (r *steadyReader) name() string {
	if name := r.nullableName(); name != nil {
		return *name
	}
	r.Fail()
	return ""
}

// topic reads a name, or from version 13 of both APIs an id.
func (r *steadyReader) topic() (string, [16]byte) {
	if r.version >= 13 {
		return "", r.UUID()
	}
	return r.name(), [16]byte{}
}

func (r *steadyReader) int32Since(version int16, otherwise int32) int32 {
	if r.version >= version {
		return r.Int32()
	}
	return otherwise
}

func (r *steadyReader) int64Since(version int16, otherwise int64) int64 {
	if r.version >= version {
		return r.Int64()
	}
	return otherwise
}

// count gives up on a long list, which is then checked before anything is
// allocated for it.
func (r *steadyReader) count(itemSize int) int {
	const longest = 1 << 12
	n := r.Count(itemSize)
	r.items += n
	if n > longest || r.items > 16*longest {
		r.Fail()
		return 0
	}
	return n
}

func (r *steadyReader) noTags() {
	if r.TagCount() > 0 {
		r.Fail()
	}
}

func (r *steadyReader) done() bool {
	r.noTags()
	return !r.Failed && len(r.Rest) == 0
}

// resize keeps the old items, so that their own slices are reused too.
func resize[T any](items []T, n int) []T {
	if n > cap(items) {
		return append(items[:cap(items)], make([]T, n-cap(items))...)
	}
	return items[:n]
}

func (p *Parser) readProduceRequest(body wire.Body) bool {
	r := p.reader(body)
	m := &p.produceRequest
	m.Version = r.version
	m.TransactionID = nil
	if r.version >= 3 {
		m.TransactionID = r.nullableName()
	}
	m.Acks = r.Int16()
	m.TimeoutMillis = r.Int32()
	m.Topics = resize(m.Topics, r.count(3))
	for i := range m.Topics {
		topic := &m.Topics[i]
		topic.Topic, topic.TopicID = r.topic()
		topic.Partitions = resize(topic.Partitions, r.count(6))
		for j := range topic.Partitions {
			partition := &topic.Partitions[j]
			partition.Partition = r.Int32()
			partition.Records = r.Nullable(r.Length())
			r.noTags()
		}
		r.noTags()
	}
	return r.done()
}

func (p *Parser) readProduceResponse(body wire.Body) bool {
	r := p.reader(body)
	m := &p.produceResponse
	m.Version = r.version
	m.Topics = resize(m.Topics, r.count(3))
	for i := range m.Topics {
		topic := &m.Topics[i]
		topic.Topic, topic.TopicID = r.topic()
		topic.Partitions = resize(topic.Partitions, r.count(14))
		for j := range topic.Partitions {
			partition := &topic.Partitions[j]
			partition.Default()
			partition.Partition = r.Int32()
			partition.ErrorCode = r.Int16()
			partition.BaseOffset = r.Int64()
			partition.LogAppendTime = r.int64Since(2, -1)
			partition.LogStartOffset = r.int64Since(5, -1)
			if r.version >= 8 && (r.Count(1) > 0 || r.StringLength() != -1) {
				return false
			}
			r.noTags()
		}
		r.noTags()
	}
	m.ThrottleMillis = r.int32Since(1, 0)
	return r.done()
}

func (p *Parser) readFetchRequest(body wire.Body) bool {
	r := p.reader(body)
	m := &p.fetchRequest
	*m = kmsg.FetchRequest{Version: r.version, Topics: m.Topics, ForgottenTopics: m.ForgottenTopics[:0]}
	m.Default()
	if r.version <= 14 {
		m.ReplicaID = r.Int32()
	}
	m.MaxWaitMillis = r.Int32()
	m.MinBytes = r.Int32()
	m.MaxBytes = r.int32Since(3, m.MaxBytes)
	if r.version >= 4 {
		m.IsolationLevel = r.Int8()
	}
	m.SessionID = r.int32Since(7, 0)
	m.SessionEpoch = r.int32Since(7, m.SessionEpoch)
	m.Topics = resize(m.Topics, r.count(3))
	for i := range m.Topics {
		topic := &m.Topics[i]
		topic.Topic, topic.TopicID = r.topic()
		topic.Partitions = resize(topic.Partitions, r.count(16))
		for j := range topic.Partitions {
			partition := &topic.Partitions[j]
			partition.Default()
			partition.Partition = r.Int32()
			partition.CurrentLeaderEpoch = r.int32Since(9, -1)
			partition.FetchOffset = r.Int64()
			partition.LastFetchedEpoch = r.int32Since(12, -1)
			partition.LogStartOffset = r.int64Since(5, -1)
			partition.PartitionMaxBytes = r.Int32()
			r.noTags()
		}
		r.noTags()
	}
	if r.version >= 7 && r.Count(1) > 0 {
		return false
	}
	if r.version >= 11 {
		m.Rack = r.name()
	}
	return r.done()
}

func (p *Parser) readFetchResponse(body wire.Body) bool {
	r := p.reader(body)
	m := &p.fetchResponse
	m.Version = r.version
	m.ThrottleMillis = r.int32Since(1, 0)
	m.ErrorCode = 0
	m.SessionID = 0
	if r.version >= 7 {
		m.ErrorCode = r.Int16()
		m.SessionID = r.Int32()
	}
	m.Topics = resize(m.Topics, r.count(3))
	for i := range m.Topics {
		topic := &m.Topics[i]
		topic.Topic, topic.TopicID = r.topic()
		topic.Partitions = resize(topic.Partitions, r.count(18))
		for j := range topic.Partitions {
			partition := &topic.Partitions[j]
			partition.Default()
			partition.Partition = r.Int32()
			partition.ErrorCode = r.Int16()
			partition.HighWatermark = r.Int64()
			partition.LastStableOffset = r.int64Since(4, -1)
			partition.LogStartOffset = r.int64Since(5, -1)
			if r.version >= 4 && r.Count(1) > 0 {
				return false
			}
			partition.PreferredReadReplica = r.int32Since(11, -1)
			partition.RecordBatches = r.Nullable(r.Length())
			r.noTags()
		}
		r.noTags()
	}
	return r.done()
}
