package track

import (
	"fmt"
	"time"

	"github.com/dustin/go-humanize"

	"kafkatap/decode"
	"kafkatap/decode/event"
	"kafkatap/decode/stream"
	"kafkatap/internal/bounded/budget"
	"kafkatap/internal/kafka"
	"kafkatap/internal/kafka/wire"
	"kafkatap/internal/text"
)

// What printing costs: a line is built, handed to zap and queued, and each of
// those grows in steps. A byte may take five to dump, and six to escape.
const (
	printedBytes = 24
	// printedBodies is a multiple of the cost of decoding them.
	printedBodies = 4
)

// grant is what the current exchange has taken from the budget.
type grant struct {
	taken int
	// bodyCost is 0 for a small exchange.
	bodyCost int
}

// afford takes room for something large that is about to be made.
func (g *grant) afford(bytes int) bool {
	if !budget.TakeOrCollect(bytes) {
		return false
	}
	g.taken += bytes
	return true
}

// affordBodies takes room to decode a large exchange, or else cuts it down to
// its headers. The caller must call release.
func (x *exchange) affordBodies() {
	if !isLarge(x.Exchange) {
		return
	}
	var requestCost, responseCost int
	if x.Outcome != decode.RequestMissed && !x.Request.Partial {
		requestCost = wire.RequestBody(x.Request.Raw, x.Request.HeaderSize, x.APIKey, x.APIVersion).Cost()
	}
	if x.Outcome == decode.Answered && !x.Response.Partial {
		responseCost = wire.ResponseBody(x.Response.Raw, x.Response.HeaderSize, x.APIKey, x.APIVersion).Cost()
	}
	x.bodyCost = requestCost + responseCost
	if x.afford(x.bodyCost) {
		return
	}
	headers := *x.Exchange
	headers.Request.Partial = true
	headers.Response.Partial = true
	x.Exchange = &headers
	reason := fmt.Sprintf("decoding %s would take %s: %s", kafka.APIName(x.APIKey), humanize.IBytes(uint64(x.bodyCost)), budget.Advice)
	reportGap(&x.context, stream.Limit, int64(x.Request.Size+x.Response.Size), reason)
}

// affordPrinting takes room to print a part of a large exchange, or says that it is left out.
func (x *exchange) affordPrinting(what string, bytes int) bool {
	if !isLarge(x.Exchange) || x.afford(bytes) {
		return true
	}
	x.reportUnprinted(what, bytes)
	return false
}

func (x *exchange) reportUnprinted(what string, bytes int) {
	reportLeftOut(&x.context, what, fmt.Sprintf("the %s of a %s exchange are left out, because printing them would take %s: %s",
		what, kafka.APIName(x.APIKey), humanize.IBytes(uint64(bytes)), budget.Advice))
}

// release gives back what a large exchange took, and lets go of what it made.
func (x *exchange) release() {
	if isLarge(x.Exchange) {
		x.Bodies = Bodies{}
		x.clusterView = clusterView{}
		x.buffers = buffers{}
		x.event = event.Event{}
		x.emitter.next = event.Event{}
		*x.parser = decode.Parser{}
	}
	x.Exchange = nil
	budget.Give(x.taken)
	x.grant = grant{}
}

// KeepWithinBudget makes the tables forget their oldest rows if memory is short.
// The consumers follow at the tick that it sends.
func (t *Tracker) KeepWithinBudget() {
	if t.now.IsZero() {
		return
	}
	rows, age := budget.Review(t.now, func(before time.Time) {
		had := t.rows()
		t.forget(before)
		budget.Forgot(max(had-t.rows(), 0))
		t.emitter.out.Tick(t.now)
	})
	if rows > 0 {
		at := context{emitter: &t.emitter, time: t.now, origin: event.Origin{Tap: t.options.Tap}}
		reportLeftOut(&at, "old state", fmt.Sprintf("memory is short, so the clients, topics and groups that were idle for %s are forgotten (%s): %s",
			text.Duration(age), text.Counted(rows, "row"), budget.Advice))
	}
}

func (t *Tracker) rows() int {
	return t.topics.limit.count + t.groups.limit.count + t.zooKeeper.sessionLimit.count
}

// forget drops what was last seen before a time.
func (t *Tracker) forget(before time.Time) {
	t.names.forgetIdle(before)
	t.topics.forgetIdle(before)
	t.groups.forgetIdle(before)
	t.zooKeeper.forgetIdle(before)
	t.problems.sweep(t.now)
}

// shortenNames bounds what those who remember an event's names pay for them.
func shortenNames(e *event.Event) {
	e.Topic = text.Name(e.Topic)
	e.Group = text.Name(e.Group)
	e.MemberID = text.Name(e.MemberID)
	e.TransactionalID = text.Name(e.TransactionalID)
	e.Principal = text.Name(e.Principal)
	e.Software = text.Name(e.Software)
	e.SoftwareVersion = text.Name(e.SoftwareVersion)
}
