package track

import (
	"encoding/binary"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"

	"kafkatap/decode/event"
	"kafkatap/internal/analysis/identity"
	"kafkatap/internal/kafka/schema"
	"kafkatap/internal/kafka/wire"
)

// The KRaft metadata log passes by in replica fetches. kmsg has no types for
// its records. Only those below are read, so configs and credentials never are.

const (
	registerBroker     = 0
	unregisterBroker   = 1
	topicRecord        = 2
	partitionRecord    = 3
	partitionChange    = 5
	fenceBroker        = 7
	unfenceBroker      = 8
	removeTopic        = 9
	registrationChange = 17
)

func int32s(name string) schema.Field {
	return schema.Field{Name: name, Kind: schema.Int32, Array: true}
}

func tagged(tag uint32, f schema.Field) schema.Field {
	f.Tagged = true
	f.Tag = tag
	return f
}

var (
	brokerIDField    = schema.Field{Name: "broker_id", Kind: schema.Int32}
	brokerEpochField = schema.Field{Name: "broker_epoch", Kind: schema.Int64}
	topicIDField     = schema.Field{Name: "topic_id", Kind: schema.UUID}
	partitionField   = schema.Field{Name: "partition", Kind: schema.Int32}
	leaderField      = schema.Field{Name: "leader", Kind: schema.Int32}
	brokerWithEpoch  = schema.Versions([]schema.Field{brokerIDField, brokerEpochField}, 0, true)
)

// recordLayouts is by type, then by version.
var recordLayouts = map[int][]*schema.Layout{
	registerBroker: schema.Versions([]schema.Field{
		brokerIDField, {Name: "is_migrating", Kind: schema.Bool, Since: 2}, {Name: "incarnation_id", Kind: schema.UUID}, brokerEpochField,
		{Name: "endpoints", Kind: schema.Struct, Array: true, Fields: []schema.Field{
			{Name: "name", Kind: schema.String}, {Name: "host", Kind: schema.String}, {Name: "port", Kind: schema.Uint16}, {Name: "protocol", Kind: schema.Int16},
		}},
		{Name: "features", Kind: schema.Struct, Array: true, Fields: []schema.Field{
			{Name: "name", Kind: schema.String}, {Name: "min", Kind: schema.Int16}, {Name: "max", Kind: schema.Int16},
		}},
		{Name: "rack", Kind: schema.String, Nullable: true}, {Name: "fenced", Kind: schema.Bool}, {Name: "shutting_down", Kind: schema.Bool, Since: 1},
	}, 4, true),
	unregisterBroker: brokerWithEpoch,
	fenceBroker:      brokerWithEpoch,
	unfenceBroker:    brokerWithEpoch,
	registrationChange: schema.Versions([]schema.Field{
		brokerIDField, brokerEpochField, tagged(0, schema.Field{Name: "fenced", Kind: schema.Int8}), tagged(1, schema.Field{Name: "shutting_down", Kind: schema.Int8}),
	}, 3, true),
	topicRecord: schema.Versions([]schema.Field{{Name: "topic", Kind: schema.String}, topicIDField}, 0, true),
	removeTopic: schema.Versions([]schema.Field{topicIDField}, 0, true),
	partitionRecord: schema.Versions([]schema.Field{
		partitionField, topicIDField, int32s("replicas"), int32s("isr"), int32s("removing"), int32s("adding"), leaderField,
		{Name: "leader_epoch", Kind: schema.Int32}, {Name: "partition_epoch", Kind: schema.Int32},
		{Name: "directories", Kind: schema.UUID, Array: true, Since: 1},
	}, 2, true),
	partitionChange: schema.Versions([]schema.Field{
		partitionField, topicIDField, tagged(0, int32s("isr")), tagged(1, leaderField), tagged(2, int32s("replicas")),
	}, 2, true),
}

// oldNews is the age from which a record is history that a broker is catching
// up on. It allows for clocks that disagree.
const oldNews = 5 * time.Minute

// metadataLog applies each record of the log once, however many replicas fetch it.
type metadataLog struct {
	clusterState
	// next is, for each cluster, the first offset that has not been seen.
	next map[*identity.Cluster]int64
}

func newMetadataLog(state clusterState) *metadataLog {
	return &metadataLog{clusterState: state, next: map[*identity.Cluster]int64{}}
}

func (ml *metadataLog) read(x *exchange, answer *kmsg.FetchResponseTopicPartition) {
	const maxTimestampAt = 35
	ml.controllers.observe(x, answer.CurrentLeader.LeaderID, event.Natural(answer.CurrentLeader.LeaderEpoch), false)
	for batch := range wire.Batches(answer.RecordBatches, x.Response.Skimmed) {
		if batch.Magic != 2 || batch.Control || batch.Codec != 0 {
			continue
		}
		written := time.UnixMilli(int64(binary.BigEndian.Uint64(batch.Raw[maxTimestampAt:])))
		isNews := batch.FirstOffset >= ml.next[x.cluster()] && x.time.Sub(written) < oldNews
		ml.next[x.cluster()] = max(ml.next[x.cluster()], batch.LastOffset+1)
		for rest := batch.Raw[wire.BatchHeaderSize:]; len(rest) > 0; {
			size, n := binary.Varint(rest)
			var record kmsg.Record
			if n <= 0 || size < 0 || size > int64(len(rest)-n) || record.ReadFrom(rest[:n+int(size)]) != nil {
				break
			}
			ml.readRecord(x, record.Value, isNews)
			rest = rest[n+int(size):]
		}
	}
}

func (ml *metadataLog) readRecord(x *exchange, value []byte, isNews bool) {
	r := schema.Reader{Rest: value}
	_ = r.Uvarint()
	kind := r.Uvarint()
	version := r.Uvarint()
	layouts := recordLayouts[kind]
	if r.Failed || layouts == nil {
		return
	}
	// Newer versions have so far mostly added tagged fields.
	l := layouts[min(version, len(layouts)-1)]
	if _, err := l.Check(r.Rest); err != nil {
		if isNews {
			x.begin(event.Undecoded, event.Warn).Reason = "a record of the metadata log is malformed: " + err.Error()
			x.send()
		}
		return
	}
	record := l.Root(r.Rest)
	switch {
	case kind == topicRecord:
		tp := ml.topics.learn(x, record.Get("topic").Text(), record.Get("topic_id").UUID(), isNews)
		if tp != nil && isNews {
			tp.created = x.time
		}
	case kind == registerBroker:
		id := int32(record.Get("broker_id").Int())
		x.cluster().AddBroker(id)
		for e := range record.Get("endpoints").All() {
			x.conn.peer.Locate(id, e.Get("host").Text(), int32(e.Get("port").Int()))
		}
		if isNews {
			ml.brokers.registered(x, id, record.Get("broker_epoch").Int())
		}
	case !isNews:
	case kind == removeTopic:
		ml.topics.forget(x, "", record.Get("topic_id").UUID())
	case kind == partitionRecord, kind == partitionChange:
		ml.applyPartitionRecord(x, record, kind == partitionChange)
	default:
		ml.applyBrokerRecord(x, record, kind)
	}
}

func (ml *metadataLog) applyPartitionRecord(x *exchange, record schema.Value, isChange bool) {
	const unchanged = -2
	news := partitionNews{replicas: record.Get("replicas").Int32s(), isr: record.Get("isr").Int32s(), isChange: isChange, fromLog: true}
	if leader := record.Get("leader"); leader.Exists() && leader.Int() != unchanged {
		news.leader = event.Some(int32(leader.Int()))
	}
	if !isChange {
		news.epoch = event.Natural(int32(record.Get("leader_epoch").Int()))
	}
	ml.topics.observe(x, ml.topics.get(x, "", record.Get("topic_id").UUID()), int32(record.Get("partition").Int()), news)
}

func (ml *metadataLog) applyBrokerRecord(x *exchange, record schema.Value, kind int) {
	id := int32(record.Get("broker_id").Int())
	epoch := record.Get("broker_epoch").Int()
	fenced := record.Get("fenced").Int()
	switch {
	case kind == unregisterBroker:
		ml.brokers.get(x, id).fenced = event.Opt[bool]{}
		ml.brokers.gone(x, id, "")
	case kind == fenceBroker, kind == unfenceBroker, fenced != 0:
		ml.brokers.setFenced(x, id, epoch, kind == fenceBroker || fenced > 0, true)
	}
	if record.Get("shutting_down").Int() > 0 {
		ml.brokers.shuttingDown(x, id)
	}
}
