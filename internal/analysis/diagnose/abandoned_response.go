package diagnose

import (
	"fmt"

	"kafkatap/decode/event"
	"kafkatap/internal/analysis/progress"
	"kafkatap/internal/analysis/state"
)

var _ = register[abandonedResponse](kind{
	name: "abandoned_response", level: event.Warn, rank: ofNetwork,
	when:   "A client is held up because it hangs up, 3 times or more, while an answer is arriving.",
	events: []event.Kind{event.ConnectionClose},
})

// leastAbandoned is more than a client that is closed, or times out once, would leave.
const leastAbandoned = 3

type abandonedResponse struct{ base }

type droppedAnswers struct{ finding }

// abandoned counts a client's hang-ups on answers.
type abandoned struct {
	count int64
	last  state.Instant
}

var abandonedBy = state.NewSlot[*state.Client, abandoned]()

func (x *abandonedResponse) observe(e *event.Event, c *state.Conn) {
	if e.ClosedBy != event.PartyClient || !leftAnAnswer(c) {
		return
	}
	a := abandonedBy.Of(c.Client)
	if x.At-a.last > x.kind.quiet {
		a.count = 0
	}
	a.count++
	a.last = x.At
}

// leftAnAnswer is false if the answer was late or got stuck, so that the client may have timed out.
func leftAnAnswer(c *state.Conn) bool {
	return c != nil && c.CutOff != 0 && c.Waiting.Sent != 0 && !c.Waiting.Partial && max(c.CutOff, c.Closed)-c.Waiting.Sent < state.DetectionTime/2
}

func (x *abandonedResponse) explain(i *progress.Impact, s *progress.Sign) incident {
	a := abandonedBy.Peek(i.Client)
	if s.Symptom != progress.Waiting || a == nil || a.count < leastAbandoned || a.last < s.Since || !leftAnAnswer(s.Conn) {
		return nil
	}
	d := openFor[droppedAnswers](&x.base, i.Client.Family.Name(), i, s)
	d.count = max(d.count, a.count)
	d.likely = true
	return d
}

func (d *droppedAnswers) describe() (msg, advice string) {
	return sentences(fmt.Sprintf("%s hung up while answers to its %s were arriving, %s", d.client.Name(), requestsOf(d.sign), times(d.count)),
			"Either they are larger than it accepts, or something on its side resets the connections. Its log tells which"),
		"Raise the largest response that the client accepts above the topic's max.message.bytes: a broker sends the first batch whole, whatever limit a fetch gives. Otherwise check the firewall on the client's host."
}
