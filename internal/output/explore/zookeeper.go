package explore

import (
	"bytes"
	"slices"

	"kafkatap/decode"
	"kafkatap/decode/event"
	"kafkatap/internal/kafka/wire"
)

// maxWaiting is more than the tracker holds back in the two seconds that it may.
const maxWaiting = 4096

// ZooKeeperFrames implements pipeline.FrameConsumer.
func (r *recorder) ZooKeeperFrames(x *decode.Exchange) {
	if len(r.waiting) == maxWaiting {
		r.waiting = slices.Delete(r.waiting, 0, 1)
	}
	r.waiting = append(r.waiting, x)
}

// takeWaiting returns the frames of an event, or nil.
func (r *recorder) takeWaiting(e *event.Event) *decode.Exchange {
	for i, x := range slices.Backward(r.waiting) {
		if isEventOf(x, e) {
			r.waiting = slices.Delete(r.waiting, i, i+1)
			return x
		}
	}
	return nil
}

func isEventOf(x *decode.Exchange, e *event.Event) bool {
	if x.Conn.ID != e.Conn || int64(x.Request.Size) != e.RequestBytes || int64(x.Response.Size) != e.ResponseBytes {
		return false
	}
	last := &x.Response
	if last.Size == 0 {
		last = &x.Request
	}
	// All the watches that fire have the same xid, so the path tells them apart.
	return last.At.Time.Equal(e.Time) && (!e.Xid.Known || len(last.Raw) < 4 || wire.Int32(last.Raw) == e.Xid.Value) &&
		(e.Trigger == "" || bytes.HasSuffix(last.Raw, []byte(e.Path)))
}
