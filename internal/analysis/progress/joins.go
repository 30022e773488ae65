package progress

import (
	"strings"
	"time"

	"kafkatap/decode/event"
	"kafkatap/internal/analysis/state"
	"kafkatap/internal/kafka"
)

// reportDelay is how long after a member's change a rebalance of the newer
// protocols may be reported.
const reportDelay = 15 * time.Second

// epochOf holds the epoch that a member last sent.
var epochOf = state.NewSlot[*state.Member, event.Opt[int32]]()

// joining follows a member's way into its group.
func (l *Ledger) joining(e *event.Event, c *state.Conn, a *account) {
	key := e.APIKey.Value
	at := l.state.At
	m := l.state.Member(c, e.Group)
	if !m.Group.IsConsumer() || e.Generation.Value < 0 {
		return
	}
	entering := key == kafka.JoinGroup || key == kafka.SyncGroup || key != kafka.Heartbeat && e.Generation.Is(0)
	if entering {
		sign := l.sign(Joining, e, c)
		sign.Member = m
		h := l.stallJoin(a, m.Group, c.Sent)
		if isWaiting(e) {
			h.wait(sign, c.Sent)
		} else {
			h.waitingOn = nil
			h.note(sign, c.Sent, at)
		}
	}
	if key == kafka.JoinGroup || isWaiting(e) || len(e.Errors) > 0 {
		return
	}
	if h := a.joins[e.Group]; h != nil {
		l.recover(h, at)
		a.forgetJoin(e.Group)
	}
	if last := epochOf.Of(m); key == kafka.ConsumerGroupHeartbeat && *last != e.Generation {
		if last.Value > 0 && m.Group.Rebalanced < at-reportDelay/2 {
			l.book(m.Group).unsettled = at + reportDelay
		}
		*last = e.Generation
	}
}

func (a *account) forgetJoin(group string) {
	delete(a.joins, group)
	if len(a.joins) == 0 {
		// An empty map keeps its memory.
		a.joins = nil
	}
}

func (l *Ledger) stallJoin(a *account, g *state.Group, since state.Instant) *harm {
	const mostGroups = 64
	if h := a.joins[g.Name]; h.open() {
		return h
	}
	kind := event.ImpactReadStall
	if strings.HasPrefix(a.client.ID, "adminclient-") {
		kind = event.ImpactCannotConnect
	}
	threshold := startThreshold
	if a.fetched != 0 {
		threshold = quietThreshold
	}
	h := l.suspect(kind, a, since, threshold)
	h.group = g
	h.excused = l.readsMeanwhile
	if a.joins == nil || len(a.joins) >= mostGroups {
		a.joins = map[string]*harm{}
	}
	a.joins[g.Name] = h
	return h
}

// readsMeanwhile is true for a member that keeps its partitions while it waits: in
// a cooperative rebalance, or while only its coordinator is away.
func (l *Ledger) readsMeanwhile(h *harm) bool {
	a := h.account
	if h.definite || a.fetched <= h.since+overdue {
		return false
	}
	h.since = min(a.fetched, h.until)
	h.threshold = startThreshold + overdue
	return true
}

func (l *Ledger) joinRefused(e *event.Event, c *state.Conn, a *account, sign Sign) {
	key := e.APIKey.Value
	code := sign.Code
	entering := key == kafka.JoinGroup || key == kafka.SyncGroup || kafka.IsHeartbeat(key) && key != kafka.Heartbeat
	if !entering && key != kafka.FindCoordinator && key != kafka.OffsetFetch || code == kafka.MemberIDRequired || code == kafka.RebalanceInProgress {
		return
	}
	g := l.state.Group(c.Cluster, e.Group)
	if !g.IsConsumer() || key == kafka.OffsetFetch && len(c.Client.Memberships) == 0 {
		return
	}
	if entering {
		sign.Member = l.state.Member(c, e.Group)
	}
	h := l.stallJoin(a, g, c.Sent)
	h.note(sign, l.state.At, l.state.At)
	h.definite = h.definite || entering && (kafka.IsFinalForMember(code) || kafka.IsDenial(code) || code == kafka.UnsupportedVersion)
}
