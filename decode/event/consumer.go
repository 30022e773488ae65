package event

import "time"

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
