package journey

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"kafkatap/decode/event"
)

// Delivery is some records that reached a reader for the first time.
type Delivery struct {
	ClusterID, Topic string
	Reader           Reader
	// Group is empty if the reader has not shown its group yet.
	Group   string
	Records int64
	// Latency reaches from their first send to the answer to the fetch.
	Latency time.Duration
}

// Meter matches writes with fetches by their offsets. Steady traffic allocates nothing.
type Meter struct {
	deliver     func(Delivery)
	partitions  directory[meteredPartition]
	memberships memberships
}

// The limits for one partition.
const (
	maxCursors = 32
	// maxEarly and maxFailures are above the requests that a producer has in flight.
	maxEarly    = 8
	maxFailures = 8
)

type meteredPartition struct {
	writes   writeLog
	cursors  []cursor
	failures []failure
}

// cursor is how far a group has read, or a reader whose group is not known.
type cursor struct {
	// last is the newest fetch. Its records end at the highest offset so far.
	last fetch
	// early are the latest fetches of records whose write was not yet answered.
	early []fetch
}

type fetch struct {
	reader     Reader
	group      string
	first, end int64
	at         time.Time
}

// failure is a write that may be sent again.
type failure struct {
	writer    Reader
	timestamp event.Opt[int64]
	sequence  event.Opt[int32]
	sent      time.Time
}

// NewMeter returns a Meter that calls deliver.
func NewMeter(deliver func(Delivery)) *Meter { return &Meter{deliver: deliver} }

// GroupOf returns the group for which a client reads a topic, if that is known by now.
func (m *Meter) GroupOf(reader Reader, topic string) string {
	return m.memberships.groupOf(reader, topic)
}

// Partitions counts those that are followed.
func (m *Meter) Partitions() int { return m.partitions.size }

// Note says what a limit has left out, or is empty.
func (m *Meter) Note() string {
	if !m.partitions.overflowed {
		return ""
	}
	return fmt.Sprintf("More than %d partitions had traffic, so the write-to-read latency misses some records. This limit is fixed.", maxPartitions)
}

// Event must be given every event.
func (m *Meter) Event(e *event.Event) {
	switch {
	case e.API == "Produce" && (e.Kind == event.Exchange || e.Kind == event.RequestWaiting):
		for i := range e.Partitions {
			m.written(e, &e.Partitions[i])
		}
	case e.API == "Fetch" && e.Kind == event.Exchange && !e.ReplicaID.Known:
		for i := range e.Partitions {
			m.fetched(e, &e.Partitions[i])
		}
	case e.Kind == event.TopicState:
		m.partitions.topicState(e)
	default:
		m.memberships.see(e)
	}
}

func (m *Meter) written(e *event.Event, data *event.PartitionData) {
	if data.Records == 0 || e.Outcome == event.OutcomeNoResponseExpected {
		return
	}
	p := m.partitions.partition(e.ClusterID, data.Topic, data.TopicID, data.Partition)
	sent := e.Time.Add(-time.Duration(e.LatencyMillis.Value * float64(time.Millisecond)))
	if len(p.failures) > 0 || !data.Offset.Known {
		sent = p.firstSend(e, data, sent)
	}
	if !data.Offset.Known {
		return
	}
	w := write{first: data.Offset.Value, end: data.Offset.Value + data.Records, records: data.Records, sent: sent.UnixNano()}
	if !p.writes.add(w, m.partitions.size) {
		return
	}
	for i := range p.cursors {
		for j := range p.cursors[i].early {
			m.measure(e, data, &w, &p.cursors[i].early[j])
		}
	}
}

// firstSend returns when a batch was first sent, and remembers that until it is accepted.
func (p *meteredPartition) firstSend(e *event.Event, data *event.PartitionData, sent time.Time) time.Time {
	attempt := failure{writer: readerOf(&e.Origin), timestamp: data.Timestamp, sequence: data.Sequence, sent: sent}
	at := slices.IndexFunc(p.failures, attempt.repeats)
	if at >= 0 {
		if p.failures[at].sent.Before(sent) {
			attempt.sent = p.failures[at].sent
		}
		p.failures = slices.Delete(p.failures, at, at+1)
	}
	if !data.Offset.Known {
		p.failures = appendLatest(p.failures, attempt, maxFailures)
	}
	return attempt.sent
}

func (f failure) repeats(earlier failure) bool {
	return f.writer == earlier.writer && f.timestamp.Known && f.timestamp == earlier.timestamp && f.sequence == earlier.sequence
}

func (m *Meter) fetched(e *event.Event, data *event.PartitionData) {
	if !data.LastOffset.Known {
		return
	}
	p := m.partitions.partition(e.ClusterID, data.Topic, data.TopicID, data.Partition)
	f := fetch{reader: readerOf(&e.Origin), first: data.Offset.Value, end: data.LastOffset.Value + 1, at: e.Time}
	f.group = m.memberships.groupOf(f.reader, cmp.Or(data.Topic, data.TopicID))
	if !data.Offset.Known {
		f.first = f.end - data.Records
	}
	c := p.cursor(&f)
	f.first = max(f.first, c.last.end)
	if f.first >= f.end {
		return
	}
	c.last = f
	writes := p.writes.from(f.first)
	for i := 0; i < len(writes) && writes[i].first < f.end; i++ {
		m.measure(e, data, &writes[i], &f)
	}
	// Answers to several writers come in any order, so a later one may be there already.
	c.early = appendLatest(c.early, f, maxEarly)
}

func (p *meteredPartition) cursor(f *fetch) *cursor {
	for i := range p.cursors {
		last := &p.cursors[i].last
		if f.group != "" && last.group == f.group || last.group == "" && last.reader == f.reader {
			return &p.cursors[i]
		}
	}
	p.cursors = appendLatest(p.cursors, cursor{}, maxCursors)
	return &p.cursors[len(p.cursors)-1]
}

func (m *Meter) measure(e *event.Event, data *event.PartitionData, w *write, f *fetch) {
	records := w.recordsWithin(f.first, f.end)
	if records == 0 {
		return
	}
	m.deliver(Delivery{
		ClusterID: e.ClusterID, Topic: cmp.Or(data.Topic, data.TopicID), Reader: f.reader, Group: f.group,
		Records: records, Latency: max(time.Duration(f.at.UnixNano()-w.sent), 0),
	})
}

// appendLatest drops the oldest item of a full list.
func appendLatest[T any](list []T, item T, most int) []T {
	if len(list) >= most {
		list = slices.Delete(list, 0, 1)
	}
	return append(list, item)
}
