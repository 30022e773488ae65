package event

import "slices"

// Clone returns a copy that shares no memory with the event, and so may be kept.
// Bodies, which are views of the traffic, are rendered.
func (e *Event) Clone() *Event {
	c := *e
	c.Topics = slices.Clone(e.Topics)
	c.Errors = slices.Clone(e.Errors)
	c.Partitions = slices.Clone(e.Partitions)
	c.Advertised = slices.Clone(e.Advertised)
	c.Replicas = slices.Clone(e.Replicas)
	c.AddingReplicas = slices.Clone(e.AddingReplicas)
	c.RemovingReplicas = slices.Clone(e.RemovingReplicas)
	c.PreviousISR = slices.Clone(e.PreviousISR)
	c.ISR = slices.Clone(e.ISR)
	c.Reasons = slices.Clone(e.Reasons)
	c.Protocols = slices.Clone(e.Protocols)
	c.Headers = slices.Clone(e.Headers)
	c.Steps = slices.Clone(e.Steps)
	c.Evidence = slices.Clone(e.Evidence)
	c.Parts = slices.Clone(e.Parts)
	c.Hurt = slices.Clone(e.Hurt)
	c.Taps = slices.Clone(e.Taps)
	c.APIs = e.APIs.clone()
	c.Request = e.Request.clone()
	c.Response = e.Response.clone()
	c.Arguments = e.Arguments.clone()
	c.DecodedKey = e.DecodedKey.clone()
	c.DecodedValue = e.DecodedValue.clone()
	c.Members = slices.Clone(e.Members)
	for i := range c.Members {
		m := &c.Members[i]
		m.Subscription = slices.Clone(m.Subscription)
		m.Assignment = m.Assignment.clone()
	}
	return &c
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
