package track

import (
	"encoding/hex"
	"fmt"

	"github.com/dustin/go-humanize"

	"kafkatap/decode"
	"kafkatap/decode/event"
	"kafkatap/decode/stream"
	"kafkatap/internal/bounded/budget"
	"kafkatap/internal/kafka/render"
	"kafkatap/internal/zookeeper"
)

func message(f *decode.Frame) zookeeper.Message {
	return zookeeper.Message{Raw: f.Raw, Partial: f.Partial}
}

// affordParsing reads an exchange, or only its start if there is no room for all
// of it. The caller must call releaseGrant.
func affordParsing(x *exchange, op zookeeper.Op) *zookeeper.Exchange {
	request := message(&x.Request)
	reply := message(&x.Response)
	if !isLarge(x.Exchange) {
		return zookeeper.Parse(op, request, reply)
	}
	x.bodyCost = zookeeper.Cost(op, request, reply)
	if x.afford(x.bodyCost) {
		return zookeeper.Parse(op, request, reply)
	}
	reason := fmt.Sprintf("decoding ZooKeeper's %s would take %s: %s", op, humanize.IBytes(uint64(x.bodyCost)), budget.Advice)
	reportGap(&x.context, stream.Limit, int64(x.Request.Size+x.Response.Size), reason)
	return zookeeper.Parse(op, request.Start(), reply.Start())
}

// releaseGrant gives back what the current exchange took, and lets go of its frames.
func (z *zooKeeper) releaseGrant() {
	x := &z.current
	if x.bodyCost > 0 {
		x.emitter.next = event.Event{}
	}
	x.Exchange = nil
	budget.Give(x.taken)
	x.grant = grant{}
}

// affordAttaching takes room to print a large exchange, or says that it is left out.
func (z *zooKeeper) affordAttaching(x *exchange) bool {
	cost := printedBodies*x.bodyCost + printedBytes*(len(x.Request.Raw)+len(x.Response.Raw))
	if !z.options.Bodies && !z.options.Frames || !isLarge(x.Exchange) || x.afford(cost) {
		return true
	}
	reportLeftOut(&x.context, "bodies", fmt.Sprintf("the bodies of an exchange with ZooKeeper are left out, because printing them would take %s: %s",
		humanize.IBytes(uint64(cost)), budget.Advice))
	return false
}

// attach adds the bodies and the frames, if they were asked for, without secrets.
func (z *zooKeeper) attach(x *exchange, e *event.Event, parsed *zookeeper.Exchange) {
	showData := z.options.Records != nil
	if z.options.Bodies {
		request, reply := parsed.Redacted(showData)
		if request.Exists() {
			e.Request.View = render.ZooKeeper(request)
		}
		if reply.Exists() {
			e.Response.View = render.ZooKeeper(reply)
		}
	}
	if z.options.Frames {
		request, reply := zookeeper.Blanked(parsed.Op, message(&x.Request), message(&x.Response), showData)
		e.RequestHex = hex.EncodeToString(zookeeper.OnWire(parsed.Op, request, x.Request.Size))
		e.ResponseHex = hex.EncodeToString(zookeeper.OnWire(parsed.Op, reply, x.Response.Size))
	}
}
