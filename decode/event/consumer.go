package event

import (
	"slices"
	"time"
)

// Consumer is a stage that events flow through, from one goroutine.
type Consumer interface {
	// Event lends an event until the call returns.
	Event(e *Event)
	// Tick says that time has passed, by the source's clock.
	Tick(now time.Time)
	// End says that nothing more will come, so that what is held is let go.
	End()
}

// Tee gives everything to each of several consumers in turn.
type Tee []Consumer

// Event implements Consumer.
func (t Tee) Event(e *Event) {
	for _, c := range t {
		c.Event(e)
	}
}

// Tick implements Consumer.
func (t Tee) Tick(now time.Time) {
	for _, c := range t {
		c.Tick(now)
	}
}

// End implements Consumer.
func (t Tee) End() {
	for _, c := range t {
		c.End()
	}
}

// Func is a Consumer that needs only the events.
type Func func(e *Event)

// Event implements Consumer.
func (f Func) Event(e *Event) { f(e) }

// Tick implements Consumer.
func (Func) Tick(time.Time) {}

// End implements Consumer.
func (Func) End() {}

// Clone returns a copy that may be kept. It has no Request or Response, which
// are views of the traffic.
//
// Only an exchange's lists are reused by the sender. Every other list in an
// event is never changed once sent, and may be kept as it is.
func (e *Event) Clone() *Event {
	c := *e
	c.Topics = slices.Clone(e.Topics)
	c.Errors = slices.Clone(e.Errors)
	c.Partitions = slices.Clone(e.Partitions)
	c.Advertised = slices.Clone(e.Advertised)
	c.Request = Body{}
	c.Response = Body{}
	return &c
}
