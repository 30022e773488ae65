package explore

import (
	"fmt"

	"github.com/dustin/go-humanize"

	"kafkatap/decode"
	"kafkatap/decode/event"
	"kafkatap/internal/bounded/budget"
)

const (
	// maxLiveBytes is for the frames of one exchange. It leaves room for
	// Metadata of 100,000 partitions.
	maxLiveBytes = 8 << 20
	// storedCopies allows for a buffer that grows in steps.
	storedCopies = 3
)

// keep stores an event. Of live frames that are too large it stores the headers.
func (x *Explorer) keep(e *event.Event, frames *decode.Exchange) {
	size := 0
	if frames != nil && x.isLive() {
		size = len(frames.Request.Raw) + len(frames.Response.Raw)
	}
	switch {
	case size <= budget.Large:
		x.store.Add(e, frames)
	case size > maxLiveBytes:
		x.keepHeaders(e, *frames, fmt.Sprintf("it has more than %s, and this limit is fixed", humanize.IBytes(maxLiveBytes)))
	case budget.Take(storedCopies * size):
		x.store.Add(e, frames)
		budget.Give(storedCopies * size)
	default:
		x.keepHeaders(e, *frames, "memory is short: "+budget.Advice)
	}
}

func (x *Explorer) keepHeaders(e *event.Event, frames decode.Exchange, why string) {
	gap := event.Event{Time: e.Time, Kind: event.Gap, Level: event.Warn, Origin: e.Origin}
	gap.Cause = event.CauseLimit
	gap.Msg = fmt.Sprintf("the explorer keeps only the headers of the next %s exchange, because %s", e.API, why)
	x.store.Add(&gap, nil)
	frames.Request.Partial = true
	frames.Response.Partial = true
	x.store.Add(e, &frames)
}
