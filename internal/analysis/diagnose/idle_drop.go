package diagnose

import (
	"fmt"
	"slices"
	"time"

	"kafkatap/decode/event"
	"kafkatap/internal/analysis/progress"
	"kafkatap/internal/analysis/state"
	"kafkatap/internal/kafka"
	"kafkatap/internal/text"
)

// It comes back only after each long silence, so the quiet time is long too.
var _ = register[idleDrop](kind{
	name: "idle_drop", level: event.Warn, rank: proven, quiet: time.Hour,
	when:   "After 10 s of silence or more, a request is reset or never answered, and a new connection works.",
	events: []event.Kind{event.ConnectionClose, event.RequestWaiting},
})

const (
	// answerTimeout is how long a request must have gone unanswered, if no
	// reset came. Less may be a client that simply closed.
	answerTimeout = 2 * time.Second
	// reconnectTime is how long the client is given to reach the broker again.
	reconnectTime = 30 * time.Second
)

type idleDrop struct{ base }

// idleDrops holds a cluster's connections that were dead after a silence.
type idleDrops struct {
	finding
	// suspects count once the client has got through on a new connection, which
	// shows that the broker was not the one at fault.
	suspects []idleSuspect
	shortest time.Duration
	resets   int64
	worst    string
}

type idleSuspect struct {
	conn  *state.Conn
	reset bool
	place state.Place
}

// droppedIdle is set on a connection that has been counted.
var droppedIdle = state.NewSlot[*state.Conn, *idleDrops]()

func (x *idleDrop) observe(e *event.Event, c *state.Conn) {
	reset := c.HangUp == state.Unexplained && e.Reset.Value
	silent := c.HangUp == state.NoHangUp && (x.At-c.Waiting.Sent >= answerTimeout || e.Delivered.Is(false)) && !e.APIKey.Is(kafka.JoinGroup)
	if !c.WasIdle() || c.Lossy || !reset && !silent || droppedIdle.Value(c) != nil {
		return
	}
	drops := open[idleDrops](&x.base, "", e)
	drops.suspects = slices.DeleteFunc(drops.suspects, func(s idleSuspect) bool { return s.conn == c })
	if len(drops.suspects) < maxParts {
		drops.suspects = append(drops.suspects, idleSuspect{conn: c, reset: reset, place: state.PlaceOf(e)})
	}
}

func (x *idleDrop) explain(_ *progress.Impact, s *progress.Sign) incident {
	if s.Conn == nil || s.Symptom != progress.Waiting && s.Symptom != progress.HungUp {
		return nil
	}
	return ifOpen(droppedIdle.Value(s.Conn))
}

func (i *idleDrops) review() {
	i.suspects = slices.DeleteFunc(i.suspects, i.decide)
	if i.count > 0 {
		i.raise()
	} else if len(i.suspects) == 0 {
		i.close()
	}
	i.finding.review()
}

// decide reports whether it is known now what became of a suspect.
func (i *idleDrops) decide(s idleSuspect) bool {
	c := s.conn
	sent := c.Waiting.Sent
	absence := i.cluster.AbsenceAt(c.Listener, c.Broker.ID)
	frozen := slices.ContainsFunc(i.cluster.Silences, func(q *state.Silence) bool { return q.Broker == c.Broker && q.During(sent, i.d.Now) && q.Fresh })
	switch {
	case sent == 0, frozen, losesOnlyLargeSegments(c), absence != nil && absence.During(sent, i.d.Now):
	case c.Path.Reached > sent:
		i.confirm(s, c.Path.Reached)
	default:
		return c.Closed != 0 && i.d.Now-c.Closed >= reconnectTime
	}
	return true
}

func (i *idleDrops) confirm(s idleSuspect, reconnected state.Instant) {
	c := s.conn
	*droppedIdle.Of(c) = i
	i.count++
	if i.count == 1 {
		i.first = c.Waiting.Sent
		i.shortest = c.Waiting.Idle
		i.likely = true
		i.origin = c.Origin()
		i.client = c.Client
	}
	i.span(c.Waiting.Sent, reconnected)
	i.shortest = min(i.shortest, c.Waiting.Idle)
	i.clients.add(c.Client.Name())
	i.cite(c.Waiting.Place)
	if s.reset {
		i.resets++
		i.cite(s.place)
	}
	if reconnected-c.Waiting.Sent > i.impact {
		i.impact = reconnected - c.Waiting.Sent
		i.worst = c.Client.Name()
	}
}

func (i *idleDrops) describe() (msg, advice string) {
	outcome := fmt.Sprintf("was reset on %d and never answered on %d", i.resets, i.count-i.resets)
	if i.resets == 0 || i.resets == i.count {
		outcome = choose(i.resets == 0, "was never answered", "was met with a reset")
	}
	return sentences(
			fmt.Sprintf("%s of %s died while idle for %s%s: the next request %s, though a new connection to the same broker worked",
				text.Counted(i.count, "connection"), i.clients, text.Duration(i.shortest), when(i.count > 1, " or more"), outcome),
			when(i.impactCount == 0, fmt.Sprintf("%s lost %s", i.worst, text.Duration(i.impact)))),
		fmt.Sprintf("A firewall, NAT or load balancer on the way forgets idle connections, after less than %s. Raise its timeout, or %s below it.",
			text.Duration(i.shortest), either(i.library().offer("set", idleTimeout), "send TCP keep-alives at an interval"))
}
