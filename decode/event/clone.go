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
	e.Topics = slices.Clone(e.Topics)
	e.Errors = slices.Clone(e.Errors)
	e.Partitions = slices.Clone(e.Partitions)
	e.Advertised = slices.Clone(e.Advertised)
	e.Replicas = slices.Clone(e.Replicas)
	e.AddingReplicas = slices.Clone(e.AddingReplicas)
	e.RemovingReplicas = slices.Clone(e.RemovingReplicas)
	e.PreviousISR = slices.Clone(e.PreviousISR)
	e.ISR = slices.Clone(e.ISR)
	e.Reasons = slices.Clone(e.Reasons)
	e.Protocols = slices.Clone(e.Protocols)
	e.Headers = slices.Clone(e.Headers)
	e.Steps = slices.Clone(e.Steps)
	e.Evidence = slices.Clone(e.Evidence)
	e.Parts = slices.Clone(e.Parts)
	e.Hurt = slices.Clone(e.Hurt)
	e.Taps = slices.Clone(e.Taps)
	e.APIs = e.APIs.clone()
	e.Request = e.Request.clone()
	e.Response = e.Response.clone()
	e.Arguments = e.Arguments.clone()
	e.DecodedKey = e.DecodedKey.clone()
	e.DecodedValue = e.DecodedValue.clone()
	e.Members = slices.Clone(e.Members)
	for i := range e.Members {
		m := &e.Members[i]
		m.Subscription = slices.Clone(m.Subscription)
		m.Assignment = m.Assignment.clone()
	}
}

func (l Lists) clone() Lists {
	c := slices.Clone(l)
	for i := range c {
		c[i].Numbers = slices.Clone(c[i].Numbers)
	}
	return c
}

func (b Body) clone() Body {
	if b.View == nil {
		b.Saved = slices.Clone(b.Saved)
		return b
	}
	saved, err := b.View.MarshalJSON()
	if err != nil {
		return Body{}
	}
	return Body{Saved: saved, line: Some(b.View.String())}
}
