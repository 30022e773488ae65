package journey

import (
	"cmp"
	"slices"
	"time"

	"kafkatap/decode/event"
	"kafkatap/internal/bounded/budget"
	"kafkatap/internal/text"
)

// The memory for journeys, by estimate. Those that have not matched are kept
// too, since a record may match only when it is fetched.
const (
	matchedBytes   = 128 << 20
	unmatchedBytes = 32 << 20
)

// Tracer is the event.Consumer that turns records into traces. It must be given
// every event. A trace comes at the end, or earlier if memory is full.
type Tracer struct {
	match func(record *event.Event) bool
	out   func(trace *event.Event)

	partitions         directory[tracedPartition]
	memberships        memberships
	transactions       map[transactionKey]*transaction
	matched, unmatched queue
	// exchange is the last one. Its records and commits follow it.
	exchange exchange

	// These count what Notes tells of.
	early, forgotten, headless, untimed, crowded, unnamed int64
}

type exchange struct {
	origin        event.Origin
	correlationID event.Opt[int32]
	time          time.Time
	group         string
}

// queue holds journeys in the order of their arrival. Some have since moved on.
type queue struct {
	journeys     []*journey
	bytes, limit int
}

// NewTracer returns a Tracer that follows a record if match accepts any of its
// events. To match, a fetched record has its reader's group. out may keep a trace.
func NewTracer(match func(record *event.Event) bool, out func(trace *event.Event)) *Tracer {
	// In a live tap, traces must not crowd out the tables.
	const least = 1 << 20
	share := max(budget.Room()/8, least)
	return &Tracer{match: match, out: out, matched: queue{limit: min(matchedBytes, share)}, unmatched: queue{limit: min(unmatchedBytes, share)}}
}

// Event implements event.Consumer.
func (t *Tracer) Event(e *event.Event) {
	t.memberships.see(e)
	switch e.Kind {
	case event.Exchange:
		t.exchange = exchange{origin: e.Origin, correlationID: e.CorrelationID, time: e.Time, group: e.Group}
		t.transactionRequest(e)
	case event.Record:
		t.record(e)
		t.makeRoom()
	case event.OffsetCommit:
		t.offsetCommit(e)
	case event.Transaction:
		t.transactionEnded(e)
	case event.TopicState:
		t.partitions.topicState(e)
	}
}

func (t *Tracer) record(e *event.Event) {
	switch {
	case e.BeforeFetchOffset:
	case e.Control != "":
		t.marker(e)
	case e.Direction == event.DirectionProduce:
		t.produced(e)
	default:
		t.fetched(e)
	}
}

// hasExchange is false for events that were saved without their exchanges.
func (t *Tracer) hasExchange(e *event.Event) bool {
	x := &t.exchange
	return x.origin.Conn == e.Conn && x.origin.Tap == e.Tap && x.correlationID == e.CorrelationID && !x.time.IsZero()
}

func (t *Tracer) partitionOf(e *event.Event) *tracedPartition {
	p := t.partitions.partition(e.ClusterID, e.Topic, e.TopicID, e.Partition.Value)
	p.name = cmp.Or(e.Topic, p.name)
	return p
}

// begin makes the journey of a record that was not seen before.
func (t *Tracer) begin(p *tracedPartition, id fingerprint) *journey {
	j := &journey{partition: p, fingerprint: id}
	p.add(j)
	t.unmatched.push(j)
	return j
}

// consider keeps the record when one of its events first matches.
func (t *Tracer) consider(j *journey, e *event.Event) {
	if j.record == nil && t.match(e) {
		t.keep(j, recordOf(e))
	}
}

func (t *Tracer) keep(j *journey, r *record) {
	j.leaveQueue()
	j.record = r
	t.matched.push(j)
}

func (t *Tracer) makeRoom() {
	for t.unmatched.bytes > t.unmatched.limit {
		if t.finish(&t.unmatched, t.unmatched.pop()) {
			t.forgotten++
		}
	}
	for t.matched.bytes > t.matched.limit {
		if t.finish(&t.matched, t.matched.pop()) {
			t.early++
		}
	}
}

// finish is false for a journey that has left the queue already.
func (t *Tracer) finish(q *queue, j *journey) bool {
	if j.queue != q {
		return false
	}
	if j.record != nil {
		t.out(t.trace(j))
	}
	j.partition.remove(j)
	j.leaveQueue()
	*j = journey{}
	return true
}

// Tick implements event.Consumer.
func (*Tracer) Tick(time.Time) {}

// End gives the traces that are left, the oldest first.
func (t *Tracer) End() {
	left := slices.DeleteFunc(t.matched.journeys, func(j *journey) bool { return j.queue != &t.matched })
	slices.SortStableFunc(left, func(a, b *journey) int { return a.began.Compare(b.began) })
	for _, j := range left {
		t.finish(&t.matched, j)
	}
	t.matched.journeys = nil
}

// Notes says what the traces may lack.
func (t *Tracer) Notes() (notes []string) {
	if t.early > 0 {
		notes = append(notes, "to bound memory, "+text.Counted(t.early, "trace")+" ended before the input did, and may lack later steps; narrow the filter")
	}
	if t.headless > 0 && t.forgotten > 0 {
		notes = append(notes, "to bound memory, older records that had not matched were forgotten, so "+text.Counted(t.headless, "trace")+" may lack the write; filter by topic, key or value")
	}
	if t.unnamed > 0 {
		notes = append(notes, "the topic of "+text.Counted(t.unnamed, "trace")+" is known only by its id, so steps that used its name are missing; read the capture with --metadata")
	}
	if t.crowded > 0 {
		notes = append(notes, text.Counted(t.crowded, "trace")+" had more than "+text.Counted(maxSteps, "step")+", and the rest were left out")
	}
	if t.untimed > 0 {
		notes = append(notes, "these events have no exchanges, so groups, commits and the times of answers are missing; save them with 'read -v --records'")
	}
	return notes
}

func (q *queue) push(j *journey) {
	// Without this, journeys that matched at once would pile up among the unmatched.
	if len(q.journeys) == cap(q.journeys) {
		q.journeys = slices.DeleteFunc(q.journeys, func(old *journey) bool { return old.queue != q })
		q.journeys = slices.Grow(q.journeys, len(q.journeys))
	}
	q.journeys = append(q.journeys, j)
	q.bytes += j.size()
	j.queue = q
}

func (q *queue) pop() *journey {
	j := q.journeys[0]
	q.journeys = q.journeys[1:]
	return j
}
