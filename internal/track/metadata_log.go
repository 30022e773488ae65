package track

import (
	"encoding/binary"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"

	"kafkatap/internal/event"
	"kafkatap/internal/layout"
	"kafkatap/internal/wire"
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

func int32s(name string) layout.Field {
	return layout.Field{Name: name, Kind: layout.Int32, Array: true}
}

func tagged(tag uint32, f layout.Field) layout.Field {
	f.Tagged, f.Tag = true, tag
	return f
}

var (
	brokerIDField    = layout.Field{Name: "broker_id", Kind: layout.Int32}
	brokerEpochField = layout.Field{Name: "broker_epoch", Kind: layout.Int64}
	topicIDField     = layout.Field{Name: "topic_id", Kind: layout.UUID}
	partitionField   = layout.Field{Name: "partition", Kind: layout.Int32}
	leaderField      = layout.Field{Name: "leader", Kind: layout.Int32}
	brokerWithEpoch  = layout.Versions([]layout.Field{brokerIDField, brokerEpochField}, 0, true)
)

// recordLayouts is by type, then by version.
var recordLayouts = map[int][]*layout.Layout{
	registerBroker: layout.Versions([]layout.Field{
		brokerIDField, {Name: "is_migrating", Kind: layout.Bool, Since: 2}, {Name: "incarnation_id", Kind: layout.UUID}, brokerEpochField,
		{Name: "endpoints", Kind: layout.Struct, Array: true, Fields: []layout.Field{
			{Name: "name", Kind: layout.String}, {Name: "host", Kind: layout.String}, {Name: "port", Kind: layout.Uint16}, {Name: "protocol", Kind: layout.Int16},
		}},
		{Name: "features", Kind: layout.Struct, Array: true, Fields: []layout.Field{
			{Name: "name", Kind: layout.String}, {Name: "min", Kind: layout.Int16}, {Name: "max", Kind: layout.Int16},
		}},
		{Name: "rack", Kind: layout.String, Nullable: true}, {Name: "fenced", Kind: layout.Bool}, {Name: "shutting_down", Kind: layout.Bool, Since: 1},
	}, 4, true),
	unregisterBroker: brokerWithEpoch,
	fenceBroker:      brokerWithEpoch,
	unfenceBroker:    brokerWithEpoch,
	registrationChange: layout.Versions([]layout.Field{
		brokerIDField, brokerEpochField, tagged(0, layout.Field{Name: "fenced", Kind: layout.Int8}), tagged(1, layout.Field{Name: "shutting_down", Kind: layout.Int8}),
	}, 3, true),
	topicRecord: layout.Versions([]layout.Field{{Name: "topic", Kind: layout.String}, topicIDField}, 0, true),
	removeTopic: layout.Versions([]layout.Field{topicIDField}, 0, true),
	partitionRecord: layout.Versions([]layout.Field{
		partitionField, topicIDField, int32s("replicas"), int32s("isr"), int32s("removing"), int32s("adding"), leaderField,
		{Name: "leader_epoch", Kind: layout.Int32}, {Name: "partition_epoch", Kind: layout.Int32},
		{Name: "directories", Kind: layout.UUID, Array: true, Since: 1},
	}, 2, true),
	partitionChange: layout.Versions([]layout.Field{
		partitionField, topicIDField, tagged(0, int32s("isr")), tagged(1, leaderField), tagged(2, int32s("replicas")),
	}, 2, true),
}

// oldNews is the age from which a record is history that a broker is catching
// up on. It allows for clocks that disagree.
const oldNews = 5 * time.Minute

// readMetadataLog applies each record once, however many replicas fetch it.
func (t *Tracker) readMetadataLog(records []byte) {
	const maxTimestampAt = 35
	c := t.call.conn.cluster
	for batch := range wire.Batches(records, t.call.Response.Skimmed) {
		if batch.Magic != 2 || batch.Control || batch.Codec != 0 {
			continue
		}
		written := time.UnixMilli(int64(binary.BigEndian.Uint64(batch.Raw[maxTimestampAt:])))
		isNews := batch.FirstOffset >= c.logOffset && t.scene.time.Sub(written) < oldNews
		c.logOffset = max(c.logOffset, batch.LastOffset+1)
		for rest := batch.Raw[wire.BatchHeaderSize:]; len(rest) > 0; {
			size, n := binary.Varint(rest)
			var record kmsg.Record
			if n <= 0 || size < 0 || size > int64(len(rest)-n) || record.ReadFrom(rest[:n+int(size)]) != nil {
				break
			}
			t.readMetadataRecord(record.Value, isNews)
			rest = rest[n+int(size):]
		}
	}
}

func (t *Tracker) readMetadataRecord(value []byte, isNews bool) {
	r := layout.Reader{Rest: value}
	_, kind, version := r.Uvarint(), r.Uvarint(), r.Uvarint()
	layouts := recordLayouts[kind]
	if r.Failed || layouts == nil {
		return
	}
	// Newer versions have so far mostly added tagged fields.
	l := layouts[min(version, len(layouts)-1)]
	if _, err := l.Check(r.Rest); err != nil {
		if isNews {
			t.begin(event.Undecoded, event.Warn).Reason = "a record of the metadata log is malformed: " + err.Error()
			t.send()
		}
		return
	}
	record := l.Root(r.Rest)
	switch {
	case kind == topicRecord:
		if tp := t.topic(record.Get("topic").Text(), record.Get("topic_id").UUID()); tp != nil && isNews {
			tp.created = t.scene.time
		}
	case kind == registerBroker:
		id := int32(record.Get("broker_id").Int())
		t.call.conn.cluster.broker(id)
		for e := range record.Get("endpoints").All() {
			t.locate(t.call.conn.cluster, id, e.Get("host").Text(), int32(e.Get("port").Int()))
		}
		if isNews {
			t.brokerRegistered(id, record.Get("broker_epoch").Int())
		}
	case !isNews:
	case kind == removeTopic:
		t.forgetTopic("", record.Get("topic_id").UUID())
	case kind == partitionRecord, kind == partitionChange:
		t.applyPartitionRecord(record, kind == partitionChange)
	default:
		t.applyBrokerRecord(record, kind)
	}
}

func (t *Tracker) applyPartitionRecord(record layout.Value, isChange bool) {
	const unchanged = -2
	news := partitionNews{replicas: record.Get("replicas").Int32s(), isr: record.Get("isr").Int32s(), isChange: isChange, fromLog: true}
	if leader := record.Get("leader"); leader.Exists() && leader.Int() != unchanged {
		news.leader = event.Some(int32(leader.Int()))
	}
	if !isChange {
		news.epoch = event.Natural(int32(record.Get("leader_epoch").Int()))
	}
	t.observePartition(t.topic("", record.Get("topic_id").UUID()), int32(record.Get("partition").Int()), news)
}

func (t *Tracker) applyBrokerRecord(record layout.Value, kind int) {
	id, epoch, fenced := int32(record.Get("broker_id").Int()), record.Get("broker_epoch").Int(), record.Get("fenced").Int()
	switch {
	case kind == unregisterBroker:
		t.call.conn.cluster.broker(id).fenced = event.Opt[bool]{}
		t.brokerGone(id, "")
	case kind == fenceBroker, kind == unfenceBroker, fenced != 0:
		t.brokerFenced(id, epoch, kind == fenceBroker || fenced > 0, true)
	}
	if record.Get("shutting_down").Int() > 0 {
		t.brokerShuttingDown(id)
	}
}
