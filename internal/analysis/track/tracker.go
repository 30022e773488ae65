// Package track turns exchanges into events. It remembers what the protocol
// says only once (topic ids, fetch sessions, leaders, groups) and reports
// facts. What they mean is for package diagnose.
package track

import (
	"cmp"
	"net/netip"
	"time"

	"kafkatap/decode"
	"kafkatap/decode/event"
	"kafkatap/internal/kafka/records"
)

// Options configure a Tracker.
type Options struct {
	// Tap names this instance in every event.
	Tap string
	// Bodies adds Request and Response to exchange events.
	Bodies bool
	// Frames adds RequestHex and ResponseHex to them, and Records adds an event
	// for each record. Both need the decoder's KeepRecords.
	Frames  bool
	Records *records.Reader
	// MaxPartitions bounds the topics and partitions remembered, together.
	MaxPartitions int
	// MaxGroups bounds the groups and members remembered, together.
	MaxGroups int
}

// The default limits. Reaching both costs about 150 MiB.
const (
	DefaultMaxPartitions = 500_000
	DefaultMaxGroups     = 100_000
)

// Tracker follows one source. It is not safe for concurrent use.
type Tracker struct {
	options Options
	out     event.Consumer
	parser  decode.Parser
	// now is the latest time seen, and swept when idle state was last dropped.
	now, swept time.Time

	connections map[*decode.Conn]*connection
	addressBook
	labels  map[[16]byte]*label
	strings map[string]string
	// descriptions holds recent Metadata responses, by their bytes.
	descriptions map[string]*description
	// partitionCount and groupCount count towards the limits.
	partitionCount, groupCount int
	// limitsHit holds the limits that were reported since the last sweep.
	limitsHit map[string]bool
	unsettled []*group
	streaks   map[streakKey]*streak

	// call is the exchange being tracked, and scene what its events share.
	call  call
	scene scene
	// next is reused for every event but an exchange's own.
	next event.Event
}

// scene is when and where an event happened.
type scene struct {
	time   time.Time
	origin event.Origin
	call   event.Call
}

// New returns a Tracker that sends its events to out.
func New(out event.Consumer, options Options) *Tracker {
	options.MaxPartitions = cmp.Or(options.MaxPartitions, DefaultMaxPartitions)
	options.MaxGroups = cmp.Or(options.MaxGroups, DefaultMaxGroups)
	return &Tracker{
		options: options, out: out, addressBook: newAddressBook(),
		connections: map[*decode.Conn]*connection{}, labels: map[[16]byte]*label{}, strings: map[string]string{},
		limitsHit: map[string]bool{}, streaks: map[streakKey]*streak{},
	}
}

// Handler returns the functions that a decoder should call.
func (t *Tracker) Handler() decode.Handler {
	return decode.Handler{Exchange: t.Exchange, Notice: t.Notice}
}

// KnowTopic supplies a topic's name from outside the traffic.
func (t *Tracker) KnowTopic(id [16]byte, name string) {
	if l := t.label(id); l.name == "" {
		l.name = name
		l.pinned = true
	}
}

// KnowBroker supplies a broker's id from outside the traffic. addrs are what
// its advertised host resolves to, if that is known.
func (t *Tracker) KnowBroker(clusterID string, id int32, host string, port int32, addrs ...netip.Addr) {
	t.rememberLookup(host, addrs)
	t.locate(t.clusterNamed(clusterID, t.defaultCluster), id, host, port)
}

// TopicName returns the name of a topic id, or "" if it is not known.
func (t *Tracker) TopicName(id [16]byte) string {
	if l := t.labels[id]; l != nil {
		return l.name
	}
	return ""
}

// End reports what was still waiting to settle, and ends the consumer.
func (t *Tracker) End() {
	t.settle(true)
	t.out.End()
}

func (t *Tracker) tick(now time.Time) {
	t.now = now
	t.settle(false)
	t.sweep()
	t.out.Tick(now)
}

func (t *Tracker) settle(all bool) {
	t.settleLookups(all)
	t.settleGroups(all)
}

// begin starts an event of the current scene, which send then sends. An
// exchange's own event always goes out before any that is drawn from it.
func (t *Tracker) begin(kind event.Kind, level event.Level) *event.Event {
	if t.call.pending {
		t.sendExchange()
	}
	t.next = event.Event{}
	e := &t.next
	e.Time = t.scene.time
	e.Level = level
	e.Kind = kind
	e.Origin = t.scene.origin
	e.Call = t.scene.call
	return e
}

func (t *Tracker) send() { t.out.Event(&t.next) }

// within reports events in an earlier scene.
func (t *Tracker) within(earlier scene, report func()) {
	if t.call.pending {
		t.sendExchange()
	}
	current := t.scene
	t.scene = earlier
	report()
	t.scene = current
}

// intern returns a string without allocating, if it was seen lately.
func (t *Tracker) intern(raw []byte) string {
	const most, longest = 1 << 14, 255
	text, ok := t.strings[string(raw)]
	if !ok {
		text = string(raw)
		if len(text) <= longest {
			if len(t.strings) >= most {
				clear(t.strings)
			}
			t.strings[text] = text
		}
	}
	return text
}

func deref(text *string) string {
	if text == nil {
		return ""
	}
	return *text
}
