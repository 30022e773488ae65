package pipeline

import (
	"github.com/twmb/franz-go/pkg/kmsg"

	"kafkatap/decode"
	"kafkatap/decode/stream"
	"kafkatap/internal/bounded/budget"
	"kafkatap/internal/kafka/wire"
	"kafkatap/internal/text"
)

// shedder counts what was dropped since it was last reported.
type shedder struct {
	items, bytes int64
	latest       decode.Mark
	// lackedMemory is true if the budget made the queue shorter.
	lackedMemory bool
}

// shed drops an exchange if tracking is too far behind. Successful Produce and
// Fetch go first: they are most of the traffic, and say least.
func (p *Pipeline) shed(x *decode.Exchange) bool {
	if p.hasRoom(x) {
		return false
	}
	p.count(x.Request.At, x.Request.Size+x.Response.Size)
	budget.Discard(len(x.Request.Raw) + len(x.Response.Raw))
	return true
}

func (p *Pipeline) hasRoom(x *decode.Exchange) bool {
	backlog := p.backlog
	size := len(x.Request.Raw) + len(x.Response.Raw)
	if size > wire.OwnedAbove {
		// The decoder found room for it. It must not cost the small ones their place.
		backlog += p.large
	} else if backlog > waitingBacklog && budget.Tight() {
		p.lackedMemory = true
		return false
	}
	return backlog < lossyBacklog/2 || backlog < lossyBacklog && !isRoutine(x)
}

// isFlooded reports whether even notices must be dropped.
func (p *Pipeline) isFlooded() bool {
	return p.backlog > 2*lossyBacklog || p.backlog > 8*waitingBacklog && budget.Tight()
}

func isRoutine(x *decode.Exchange) bool {
	if key := kmsg.Key(x.APIKey); key != kmsg.Produce && key != kmsg.Fetch {
		return false
	}
	if x.Outcome != decode.Answered {
		return x.Outcome == decode.NoResponseExpected
	}
	summary, err := wire.ResponseBody(x.Response.Raw, x.Response.HeaderSize, x.APIKey, x.APIVersion).Check()
	return err == nil && !summary.HasError && summary.ThrottleMillis == 0
}

func (s *shedder) count(at decode.Mark, bytes int) {
	s.items++
	s.bytes += int64(bytes)
	s.latest = at
}

func (p *Pipeline) reportShed() {
	if p.items == 0 {
		return
	}
	loss := &stream.Loss{Cause: stream.Overload, Bytes: p.bytes, Packets: p.items, Detail: text.Counted(p.items, "exchange") + " dropped"}
	if p.lackedMemory {
		loss.Detail += "; for a longer queue, " + budget.Advice
	}
	p.filling.addNotice(&decode.Notice{Kind: decode.Noted, At: p.latest, Note: decode.Note{Loss: loss}})
	p.reportedShed += p.items
	p.shedder = shedder{}
}

// Shed counts the exchanges dropped so far. It may be called from any goroutine.
func (p *Pipeline) Shed() int64 {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.reportedShed + p.items
}
