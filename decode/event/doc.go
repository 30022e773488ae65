// Package event is what kafkatap tells of Kafka's traffic: the events that the
// command prints, as Go values. Package kafkatap produces them from a capture
// or a proxy.
//
// There is one type, [Event]. Its Kind says what happened, and which of its
// fields are filled:
//
//	switch e.Kind {
//	case event.Exchange: // a request and its response
//		fmt.Println(e.API, e.LatencyMillis.Value, e.Errors)
//	case event.Finding: // a diagnosis
//		fmt.Println(e.FindingKind, e.Message(), e.Advice)
//	}
//
// docs/events.md lists the kinds and their fields under their JSON names. The
// structs that Event embeds only group the fields: write e.Topic, not
// e.Subject.Topic. [Event.Message] puts any event in one sentence.
//
// # What is not known
//
// Traffic often leaves a fact out. A string or a list is then empty. A number
// for which zero means something is an [Opt], which tells a known zero from an
// unknown: e.Partition.Is(0) is true only for partition 0.
//
// A field with a fixed set of values has a type of its own, with constants:
// e.Outcome == event.OutcomeUnanswered.
//
// # Keeping an event
//
// An event is lent to the function that gets it, and its memory is used again
// for the next one. That is why steady traffic allocates nothing. Its strings
// may be kept. To keep more, or to pass it to another goroutine, use [Event.Clone].
//
// # JSON
//
// An [Encoder] writes the object that "kafkatap read -o json" prints, and
// json.Unmarshal reads such an object into an Event.
package event
