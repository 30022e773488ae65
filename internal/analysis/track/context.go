package track

import (
	"time"

	"kafkatap/decode/event"
	"kafkatap/internal/kafka"
)

// emitter is where events go.
type emitter struct {
	out event.Consumer
	// next is reused for every event but an exchange's own.
	next event.Event
}

// context is when and where something happened: what its events share. A copy
// may be kept, to report from later.
type context struct {
	emitter *emitter
	time    time.Time
	origin  event.Origin
	call    event.Call
	// zooKeeper is nil for Kafka's own traffic. Its target is not changed once it has been copied.
	zooKeeper *event.ZooKeeper
}

// begin starts an event, which the caller fills in and then sends. There is
// one such event at a time.
func (c *context) begin(kind event.Kind, level event.Level) *event.Event {
	e := &c.emitter.next
	*e = event.Event{}
	e.Time = c.time
	e.Level = level
	e.Kind = kind
	e.Origin = c.origin
	e.Call = c.call
	if c.zooKeeper != nil {
		e.ZooKeeper = *c.zooKeeper
	}
	return e
}

// send sends the event that was begun last.
func (c *context) send() {
	shortenNames(&c.emitter.next)
	c.emitter.out.Event(&c.emitter.next)
}

func setError(e *event.Event, code int16, message string) {
	if code != 0 {
		e.Error = kafka.ErrorNameIn(e.APIKey.Value, code)
		e.ErrorCode = event.Some(code)
		e.ErrorMessage = message
	}
}
