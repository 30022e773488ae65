package event

import "slices"

// Clone returns a copy that shares no memory with the event, and so may be kept.
// Bodies, which are views of the traffic, are rendered.
func (e *Event) Clone() *Event {
	c := *e
	c.own()
	return &c
}

// own replaces what the event has borrowed with copies.
func (e *Event) own() {
	own(&e.Topics)
	own(&e.Errors)
	own(&e.Partitions)
	own(&e.Advertised)
	own(&e.Replicas)
	own(&e.AddingReplicas)
	own(&e.RemovingReplicas)
	own(&e.PreviousISR)
	own(&e.ISR)
	own(&e.Reasons)
	own(&e.Protocols)
	own(&e.Headers)
	own(&e.Steps)
	own(&e.Evidence)
	own(&e.Parts)
	own(&e.Hurt)
	own(&e.Taps)
	e.APIs.own()
	e.Request.own()
	e.Response.own()
	e.Arguments.own()
	e.DecodedKey.own()
	e.DecodedValue.own()
	own(&e.Members)
	for i := range e.Members {
		m := &e.Members[i]
		own(&m.Subscription)
		m.Assignment.own()
	}
}

// own writes nothing for a nil list, which most of an event's are.
func own[List ~[]T, T any](list *List) {
	if *list != nil {
		*list = slices.Clone(*list)
	}
}

func (l *Lists) own() {
	own(l)
	for i := range *l {
		own(&(*l)[i].Numbers)
	}
}

func (b *Body) own() {
	if b.View == nil {
		own(&b.Saved)
		return
	}
	saved, err := b.View.MarshalJSON()
	if err != nil {
		*b = Body{}
		return
	}
	*b = Body{Saved: saved, line: Some(b.View.String())}
}
