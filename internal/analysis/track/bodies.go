package track

import (
	"errors"

	"github.com/twmb/franz-go/pkg/kmsg"

	"kafkatap/decode"
	"kafkatap/decode/event"
	"kafkatap/internal/bounded/budget"
	"kafkatap/internal/kafka/schema"
	"kafkatap/internal/kafka/wire"
)

// Bodies is what has been read of a request and its response. Reading them needs
// no state, so it can be done ahead of the Tracker, on another goroutine.
type Bodies struct {
	checked bool
	// request and response are zero unless they were checked, and fit their layouts.
	request, response       schema.Value
	requestErr, responseErr error
	hasError                bool
	trailingBytes           int64
	throttleMillis          event.Opt[int32]
	// parsedRequest and parsedResponse are valid if parsed is true.
	parsed         bool
	parsedRequest  kmsg.Request
	parsedResponse kmsg.Response
}

// ReadAhead does the reading that the Tracker would do in any case. It leaves out
// large bodies, and Produce and Fetch, which are read into values that are reused.
func (b *Bodies) ReadAhead(x *decode.Exchange, parser *decode.Parser) {
	key := kmsg.Key(x.APIKey)
	if key == kmsg.Produce || key == kmsg.Fetch || isLarge(x) {
		return
	}
	b.check(x)
	switch key {
	case kmsg.ListOffsets, kmsg.FindCoordinator, kmsg.JoinGroup, kmsg.SyncGroup, kmsg.SASLHandshake, kmsg.SASLAuthenticate:
		if b.request.Exists() {
			b.parse(x, parser)
		}
	}
}

func isLarge(x *decode.Exchange) bool { return len(x.Request.Raw)+len(x.Response.Raw) > budget.Large }

func (b *Bodies) check(x *decode.Exchange) {
	if b.checked {
		return
	}
	b.checked = true
	if x.Outcome != decode.RequestMissed && !x.Request.Partial {
		body := wire.RequestBody(x.Request.Raw, x.Request.HeaderSize, x.APIKey, x.APIVersion)
		body.Skimmed = x.Request.Skimmed
		b.requestErr = body.CheckRequest()
		if b.requestErr == nil {
			b.trailingBytes = int64(body.Trailing)
			b.request = body.Root()
		}
	}
	if x.Outcome == decode.Answered && !x.Response.Partial {
		body := wire.ResponseBody(x.Response.Raw, x.Response.HeaderSize, x.APIKey, x.APIVersion)
		body.Skimmed = x.Response.Skimmed
		summary, err := body.Check()
		b.responseErr = err
		if err == nil {
			b.response = body.Root()
			b.hasError = summary.HasError
			b.throttleMillis = event.Opt[int32]{Value: summary.ThrottleMillis, Known: summary.HasThrottle}
		}
	}
}

func (b *Bodies) parse(x *decode.Exchange, parser *decode.Parser) {
	b.parsed = true
	request, err := parser.Request(x)
	if err == nil {
		b.parsedRequest = request
		b.trailingBytes = int64(parser.TrailingBytes())
	} else if !errors.Is(err, decode.ErrNoBody) {
		b.requestErr = err
	}
	response, err := parser.Response(x)
	if err == nil {
		b.parsedResponse = response
	} else if !errors.Is(err, decode.ErrNoBody) {
		b.responseErr = err
	}
}
