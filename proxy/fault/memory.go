package fault

import (
	"cmp"
	"fmt"
	"io"

	"kafkatap/internal/bounded/budget"
	"kafkatap/internal/kafka"
	"kafkatap/internal/kafka/wire"
)

// A fault needs a whole frame. Where the budget has no room for that, the frame
// streams through untouched.

// heldCopies covers a frame as it grows, or the frame and its edited copy.
const heldCopies = 2

// mayHold reports whether there is room for a request. It takes that room once.
func (c *conn) mayHold(head wire.RequestStart) bool {
	if head.Len <= budget.Large || c.taken.Load() > 0 {
		return true
	}
	if !c.take(heldCopies * head.Len) {
		c.warnUntouched(head.Key, "request")
		return false
	}
	return true
}

// mayDecode is asked about a request that is held whole.
func (c *conn) mayDecode(head wire.RequestStart, frame []byte) bool {
	if len(frame) <= budget.Large {
		return true
	}
	cost := wire.RequestCost(frame)
	if cost > 0 && !c.take(cost) {
		c.warnUntouched(head.Key, "request")
		return false
	}
	return cost > 0
}

func (c *conn) take(bytes int) bool {
	if !budget.Take(bytes) {
		return false
	}
	c.taken.Add(int64(bytes))
	return true
}

func (c *conn) giveBack() { budget.Give(int(c.taken.Swap(0))) }

// makeRoom grows a large frame in a few steps: those of append would leave
// several times its size as garbage.
func (c *conn) makeRoom() {
	if c.taken.Load() == 0 || cap(c.held)-len(c.held) >= budget.Large {
		return
	}
	size := wire.PrefixSize + wire.Size(c.held)
	room := 4 * len(c.held)
	if 2*room > size {
		room = size
	}
	// The last write may bring the start of the next frame too.
	c.held = append(make([]byte, 0, room+budget.Large), c.held...)
}

// relayWhole holds a response to edit it or learn from it, if there is room.
func (c *conn) relayWhole(x *exchange, from io.Reader, length int) error {
	if length > budget.Large {
		if !budget.Take(heldCopies * length) {
			c.warnUntouched(x.head.Key, "response")
			_, err := io.CopyN(c.out, from, int64(length))
			return err
		}
		defer budget.Give(heldCopies * length)
	}
	frame, err := io.ReadAll(io.LimitReader(from, int64(length)))
	if len(frame) < length {
		// The client gets what there is, as it would without faults.
		_, _ = c.out.Write(frame)
		return cmp.Or(err, io.EOF)
	}
	if length > budget.Large {
		cost := wire.ResponseCost(frame, x.head.Key, x.head.Version)
		if cost == 0 || !budget.Take(cost) {
			c.warnUntouched(x.head.Key, "response")
			_, err := c.out.Write(frame)
			return err
		}
		defer budget.Give(cost)
	}
	return c.editResponse(x, frame)
}

func (c *conn) warnUntouched(key int16, side string) {
	c.link.Warn(fmt.Errorf("a large %s %s was passed on unread, so faults may miss it: if memory is short, %s", kafka.APIName(key), side, budget.Advice))
}
