package progress

import (
	"slices"
	"time"

	"kafkatap/decode/event"
	"kafkatap/internal/analysis/state"
	"kafkatap/internal/kafka"
)

// account is what the ledger holds of one client.
type account struct {
	client *state.Client
	// writers are in the order of their first write.
	writers   []*writer
	writerOf  map[*state.Partition]*writer
	positions []*position
	// useful is its last answer to more than a handshake. wrote and fetched are
	// its last successful write and fetch.
	useful, wrote, fetched state.Instant
	// delivered is the last fetch that brought new records.
	delivered, firstDelivered state.Instant
	// fetchedUnlisted is its last fetch in a session whose partitions are not known.
	fetchedUnlisted state.Instant
	// maxWait is what its last fetch allowed, or 0 before the first.
	maxWait time.Duration
	// produces is true once it has shown that it means to write.
	produces bool
	// asked holds the topics that it last looked up, at askedAt.
	asked   []string
	askedAt state.Instant

	// trouble is the last thing that went wrong on any of its connections. It is nil if nothing has.
	trouble   *Sign
	troubleAt state.Instant
	// busyUntil is how long it may need for the records that it already has.
	busyUntil state.Instant
	paused    pause
	commits   commitRhythm
	// blocked is nil unless a commit waits.
	blocked *blockedCommit

	// harms are all of its own in the ledger's list, in no order.
	harms []*harm
	// These harms are about no one partition.
	contact, arriving, preparing, sharing *harm
	joins                                 map[string]*harm
	lookups                               map[*state.Topic]*harm
	unreached                             map[*state.Broker]*harm
	impacts                               map[foldKey]*Impact
}

var accountOf = state.NewSlot[*state.Client, account]()

func (l *Ledger) account(c *state.Client) *account {
	a := accountOf.Of(c)
	if a.client == nil {
		a.client = c
		if !c.Forgotten {
			l.accounts = append(l.accounts, a)
		}
	}
	return a
}

// Activity is what a client was seen to do as a reader.
type Activity struct {
	Fetches, Commits bool
	// These are the first and the last fetch that brought new records, or 0.
	FirstDelivery, LastDelivery state.Instant
}

// Activity returns a client's.
func (l *Ledger) Activity(c *state.Client) Activity {
	a := accountOf.Of(c)
	return Activity{Fetches: a.maxWait != 0, Commits: a.commits.last != 0, FirstDelivery: a.firstDelivered, LastDelivery: a.delivered}
}

// TroubledSince reports whether an error, a hang-up, a wait or a quota has met a client since a time.
func (l *Ledger) TroubledSince(c *state.Client, since state.Instant) bool {
	a := accountOf.Peek(c)
	return a != nil && a.trouble != nil && a.troubleAt >= since
}

func (l *Ledger) sweepAccounts() {
	l.accounts = slices.DeleteFunc(l.accounts, func(a *account) bool {
		if a.client.Forgotten {
			l.writerCount -= len(a.writers)
		}
		a.positions = slices.DeleteFunc(a.positions, func(p *position) bool { return p.retired || p.account != a })
		return a.client.Forgotten
	})
}

func (a *account) troubled(sign Sign, at state.Instant) {
	if a.trouble == nil {
		a.trouble = new(Sign)
	}
	*a.trouble = sign
	a.troubleAt = max(a.troubleAt, at)
}

// isStalled reports whether a write or read stall already tells of the client.
func (a *account) isStalled() bool {
	for key, impact := range a.impacts {
		if !impact.Over && (key.kind == event.ImpactWriteStall || key.kind == event.ImpactReadStall) {
			return true
		}
	}
	return false
}

// requestWaits notes any request that has had no answer.
func (l *Ledger) requestWaits(e *event.Event, c *state.Conn, a *account) {
	key := e.APIKey.Value
	if key == kafka.JoinGroup || key == kafka.SyncGroup || e.Kind != event.RequestWaiting {
		return
	}
	sign := l.sign(Waiting, e, c)
	a.troubled(sign, l.state.At)
	if c.Working || key == kafka.Produce || key == kafka.Fetch {
		return
	}
	// The client cannot use a connection whose first steps get no answer.
	l.contactFailed(a, sign, l.state.At).waitingOn = c
	l.cutOff(a, sign, l.state.At)
}

// closed follows the end of a connection.
func (l *Ledger) closed(e *event.Event, c *state.Conn) {
	a := l.account(c.Client)
	waited := c.Waiting.Sent != 0 && !c.Lossy
	if e.ClosedBy == event.PartyClient {
		l.dropFetch(c)
	}
	if e.ClosedBy != event.PartyBroker || c.HangUp == state.Announced {
		return
	}
	sign := l.sign(HungUp, e, c)
	a.troubled(sign, l.state.At)
	for _, h := range a.harmsOn(c) {
		h.stopWaiting(c, l.state.At)
		h.note(sign, l.state.At, l.state.At)
	}
	l.hungUpOnUnconfirmed(c, sign)
	switch {
	case c.HangUp == state.VersionTooOld, c.HangUp == state.VersionTooNew:
		l.versionRefused(e, a, sign)
	case waited && !c.Working:
		l.contactFailed(a, sign, c.Waiting.Sent)
	}
	l.cutOff(a, sign, l.state.At)
}

// harmsOn returns the harms that wait on a connection.
func (a *account) harmsOn(c *state.Conn) (found []*harm) {
	if c.Waiting.Sent == 0 {
		return nil
	}
	add := func(h *harm) {
		if h.open() && h.waitingOn == c {
			found = append(found, h)
		}
	}
	for _, w := range a.writers {
		add(w.stall)
	}
	for _, p := range a.positions {
		add(p.stall)
	}
	for _, h := range a.joins {
		add(h)
	}
	add(a.preparing)
	add(a.sharing)
	return found
}

// versionRefused is for a request that the broker will hang up on every time.
func (l *Ledger) versionRefused(e *event.Event, a *account, sign Sign) {
	stalled := false
	for _, h := range a.harms {
		if h.open() && h.latest != nil && h.latest.Conn == sign.Conn {
			h.definite = true
			stalled = true
		}
	}
	if !stalled && !kafka.IsHandshake(e.APIKey.Value) {
		l.turnedAway(a, sign)
	}
}

// cutOff follows a sign that a client has lost its way to a broker. Requests that
// it cannot send are not on the wire, so the partitions on which it used to be
// busy are taken to be waiting.
func (l *Ledger) cutOff(a *account, sign Sign, at state.Instant) {
	for _, w := range a.writers {
		if l.hasMovedOutOfSight(w.partition) {
			continue
		}
		if w.broker == sign.Broker && (w.partition == nil || !w.partition.Leader.Known) || leads(sign.Broker, w.partition) || w.broker == sign.Broker && w.stall.open() {
			l.writerBlocked(w, sign, at)
		}
	}
	for _, p := range a.positions {
		if l.hasMovedOutOfSight(p.partition) {
			continue
		}
		if p.account == a && p.conn != nil && p.conn.Broker == sign.Broker && p.conn.Closed != 0 || p.account == a && p.stall.open() && leads(sign.Broker, p.partition) {
			l.readerBlocked(p, sign, at)
		}
	}
}

// hasMovedOutOfSight is how a leader move looks in a capture on the former leader.
func (l *Ledger) hasMovedOutOfSight(p *state.Partition) bool {
	if p == nil || p.Moved == 0 || p.Leader.Value < 0 {
		return false
	}
	leader := l.state.BrokerWithID(p.Topic.Cluster, p.Leader.Value)
	return leader.Answered == 0 && leader.Dials.Count == 0 && leader.Silence == nil
}

func leads(b *state.Broker, p *state.Partition) bool {
	return p != nil && b.ID.Known && p.Leader == b.ID && p.Topic.Cluster == b.Cluster
}

// blocked extends a stall by a sign that its client is still trying.
func (h *harm) blocked(sign Sign, at state.Instant) {
	if at-h.until > LongestBackoff && h.waitingOn == nil {
		return
	}
	h.note(sign, at, at)
	if sign.Symptom == Waiting {
		h.waitingOn = sign.Conn
	}
}

// throttled notes a pause that a quota asks of a connection.
func (l *Ledger) throttled(e *event.Event, c *state.Conn) {
	if c.MutedUntil-l.state.At < overdue/2 {
		return
	}
	a := l.account(c.Client)
	sign := l.sign(Throttled, e, c)
	a.troubled(sign, c.MutedUntil)
	for _, w := range a.writers {
		if w.broker != c.Broker || !e.APIKey.Is(kafka.Produce) {
			continue
		}
		l.writerBlocked(w, sign, l.state.At)
		if w.stall.open() {
			w.stall.pausedUntil = c.MutedUntil
		}
	}
}

// errorAnswered follows the errors that no exchange's partitions show.
func (l *Ledger) errorAnswered(e *event.Event, c *state.Conn) {
	a := l.account(c.Client)
	sign := l.sign(Refused, e, c)
	switch key := e.APIKey.Value; {
	case key == kafka.Produce:
		l.explainRefusal(e, a)
	case key == kafka.Metadata:
		l.lookupRefused(e, a, sign)
	case key == kafka.APIVersions:
		if sign.Code == kafka.RebootstrapRequired {
			l.misdirected(a, sign)
		}
		return
	case key == kafka.ShareFetch:
		l.shareRefused(e, a, sign)
	case key == kafka.InitProducerID, e.TransactionalID != "":
		l.preparationRefused(a, sign)
	case e.Group != "":
		l.joinRefused(e, c, a, sign)
	}
	if !e.Routine || kafka.IsCoordinatorError(sign.Code) {
		a.troubled(sign, l.state.At)
	}
}
