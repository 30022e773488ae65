package diagnose

import (
	"fmt"
	"slices"

	"kafkatap/decode/event"
	"kafkatap/internal/analysis/progress"
	"kafkatap/internal/analysis/state"
	"kafkatap/internal/kafka"
)

var _ = register[deadConnection](kind{
	name: "dead_connection", level: event.Warn, rank: ofNetwork,
	when:   "A client's requests go unanswered while the broker serves other connections. The network has forgotten the connection, or cut the client off.",
	events: []event.Kind{event.ConnectionClose},
})

type deadConnection struct{ base }

type deadPath struct {
	finding
	brokers names
	// forgotten is true if another connection from the same host worked, and
	// delivered if the broker's host got the request.
	forgotten, delivered bool
}

// observe finds a dead connection that stalled nobody, such as one for heartbeats.
func (x *deadConnection) observe(e *event.Event, c *state.Conn) {
	w := c.Stall
	if w == nil || w.Answered || c.Lossy || !w.Request.Delivered.Is(false) || w.Last-w.Due < state.DetectionTime {
		return
	}
	// A lost write or fetch is an impact, which other detectors may explain better.
	if api := w.Request.API; api.Is(kafka.Produce) || api.Is(kafka.Fetch) || c.Loss().Bytes >= state.LargeSegment {
		return
	}
	dead, forgotten := x.isDead(&progress.Sign{Symptom: progress.Waiting, Conn: c})
	if !dead || x.findingOf(x.kind.name, c.Cluster, c.Client.Host).raised() {
		return
	}
	p := open[deadPath](&x.base, c.Client.Host, e)
	p.noteClient(e)
	p.span(w.Due, w.Last)
	p.cite(w.Request.Place)
	p.brokers.add(c.Broker.Name())
	p.forgotten = forgotten
	p.likely = true
	p.raise()
}

func (x *deadConnection) explain(i *progress.Impact, s *progress.Sign) incident {
	dead, forgotten := x.isDead(s)
	if !dead || isHeavyLoss(i, s) {
		return nil
	}
	if lossy := x.findingOf(event.FindingPacketLoss, x.clusterOf(s), i.Client.Host); lossy != nil && lossy.alone {
		return nil
	}
	p := openFor[deadPath](&x.base, i.Client.Host, i, s)
	p.clients.add(i.Client.Name())
	p.brokers.add(s.Broker.Name())
	p.forgotten = forgotten
	p.likely = true
	p.delivered = s.Symptom == progress.Waiting && s.Conn.Stall.Request.Delivered.Is(true)
	return p
}

func (x *deadConnection) isDead(s *progress.Sign) (dead, forgotten bool) {
	if s.Symptom == progress.DialFailed {
		a := s.Broker.Cluster.AbsenceOf(s.Broker.ID)
		return s.Message == event.ReasonTimeout && a != nil && a.AnsweredOthers, false
	}
	if s.Symptom != progress.Waiting || s.Conn == nil || s.Conn.Stall == nil || losesOnlyLargeSegments(s.Conn) || s.Conn.WasIdle() {
		return false, false
	}
	c := s.Conn
	w := c.Stall
	lostOnTheWay := w.Request.Delivered.Is(false) || c.Loss().During(w.Due, w.Last)
	if w.Replicated && !lostOnTheWay || c.FullWindow().During(w.Due, w.Last) || w.Answered && !lostOnTheWay {
		return false, false
	}
	replaced := slices.ContainsFunc(c.Cluster.Silences, func(q *state.Silence) bool { return slices.Contains(q.Conns, c) && q.Forgotten() })
	return replaced || w.BrokerAnswered(), !w.Answered && (replaced || w.PathAnswered())
}

func (p *deadPath) describe() (msg, advice string) {
	brokers := p.brokers.identified(p.cluster)
	shorter := when(p.library().own(requestTimeout) != "", "A lower "+p.library().name(requestTimeout)+" makes the client give up such a connection sooner")
	if !p.forgotten {
		return sentences(fmt.Sprintf("%s was cut off from %s: its packets got no answer, while other connections were served", p.client.Host, brokers),
				"The network between them dropped packets"),
			"Check the firewalls, security groups, network policies and routes between that host and the broker. The broker itself was working."
	}
	return sentences(fmt.Sprintf("Connections of %s to %s went dead: requests got no answer and nothing was closed, though another connection from the same host worked", p.clients, brokers),
			choose(p.delivered, "The requests were acknowledged, so either the answers were lost on the way, or one of the broker's network threads was stuck. A capture on the broker's host tells which",
				"A firewall, NAT or load balancer on the way had forgotten them")),
		sentences("Look for a restart, a failover or a full connection table in what lies between the client and the broker",
			when(p.delivered, "If only large answers are lost, check the path's MTU"), shorter)
}
