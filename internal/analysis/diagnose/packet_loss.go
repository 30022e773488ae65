package diagnose

import (
	"fmt"
	"time"

	"kafkatap/decode/event"
	"kafkatap/internal/analysis/progress"
	"kafkatap/internal/analysis/state"
	"kafkatap/internal/text"
)

var _ = register[packetLoss](kind{
	name: "packet_loss", level: event.Warn, rank: ofPartition, quiet: time.Minute,
	when:   "The network loses segments 10 times and that costs 2 s in all, or a loss holds a client up.",
	events: []event.Kind{event.Network},
})

const (
	// Every network loses a packet now and then, and TCP repairs that in a round trip.
	lossEpisodes = 10
	lossTotal    = 2 * time.Second
)

type packetLoss struct{ base }

type lossyPath struct {
	finding
	retransmissions int64
	total           time.Duration
	// outage is the longest time in which one connection got nothing through.
	outage time.Duration
}

func (x *packetLoss) observe(e *event.Event, c *state.Conn) {
	// One long outage is no lossy path, however many connections it holds up.
	length := state.Millis(e.DurationMillis)
	if e.Trouble != event.TroubleRetransmission || !e.OK.Value || length >= state.DetectionTime {
		return
	}
	p := open[lossyPath](&x.base, c.Client.Host, e)
	p.noteClient(e)
	p.retransmissions += e.Count.Value
	p.total += length
	p.impact = max(p.impact, length)
	if p.count >= lossEpisodes && p.total >= lossTotal && p.last-p.first >= lossTotal {
		p.raise()
	}
}

func (x *packetLoss) explain(i *progress.Impact, s *progress.Sign) incident {
	heldUp := isHeldUpByLoss(s)
	heavy := isHeavyLoss(i, s)
	if !heldUp && !heavy {
		return nil
	}
	p := openFor[lossyPath](&x.base, i.Client.Host, i, s)
	p.clients.add(i.Client.Name())
	if heldUp {
		loss := s.Conn.Loss()
		p.cite(loss.Place)
		if !heavy {
			p.outage = max(p.outage, choose(loss.Over, loss.Until, s.Until)-loss.Since)
		}
	}
	return p
}

func isHeldUpByLoss(s *progress.Sign) bool {
	if s.Conn == nil {
		return false
	}
	loss := s.Conn.Loss()
	if !loss.During(s.Since, s.Until) {
		return false
	}
	if s.Symptom == progress.NotFetching {
		// Seen from the broker's side, a reader that does not get its answer asks no more.
		return loss.From == event.PartyBroker && loss.Since < s.Since+state.DetectionTime && (!loss.Over || loss.Until-s.Since >= s.Length/2)
	}
	return s.Symptom == progress.Waiting && !s.Conn.WasIdle()
}

// isHeavyLoss reports whether a client's waits and pauses fell in a time of heavy loss.
// Each of them alone may look like a dead connection, a small MTU or a stuck application.
func isHeavyLoss(i *progress.Impact, s *progress.Sign) bool {
	timedOut := s.Symptom == progress.DialFailed && s.Message == event.ReasonTimeout
	fits := s.Symptom == progress.Waiting || s.Symptom == progress.NotFetching || timedOut
	return fits && i.Client.Machine.LosesHeavily(i.First, i.Last)
}

func (p *lossyPath) describe() (msg, advice string) {
	// Random loss seldom hits that many retransmissions in a row.
	if p.outage >= 2*state.DetectionTime && !p.alone {
		return sentences(fmt.Sprintf("The network between %s and %s got nothing through for %s: the same segments were sent again and again, and not acknowledged", p.client.Host, p.origin.BrokerName(), text.Duration(p.outage))),
			"Check that both hosts were up, and the links, routes, firewalls and security groups between them."
	}
	what := fmt.Sprintf("The network lost segments between %s and %s: their receiver never acknowledged them", p.clients, p.origin.BrokerName())
	if p.count > 1 {
		what = fmt.Sprintf("The network lost segments between %s and the brokers %s", p.clients, p.often())
	}
	return sentences(what, when(p.count > 1, fmt.Sprintf("%s held connections up for %s in all", text.Counted(p.retransmissions, "retransmission"), text.Duration(p.total)))),
		"Look for drops and errors on both hosts' interfaces (ip -s link) and on the links between them. If only large packets are lost, check the path's MTU."
}
