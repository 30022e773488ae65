package fault

import (
	"bytes"
	"fmt"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"
)

// throttle acts as a broker does on a quota: it says so in the response, and
// takes no request for that long. Before KIP-219 it held the response instead.
type throttle time.Duration

func newThrottle(value string, _ *scope) (action, error) {
	d, err := parseDuration("throttle", value)
	return throttle(d), err
}

func (throttle) fits(x *exchange) bool {
	return x.head.Answered && x.request != nil && carries(x.request, func(resp kmsg.Response) { setThrottle(resp, 1) })
}

func (t throttle) inject(x *exchange, _ *fault) string {
	d := time.Duration(t)
	x.edits = append(x.edits, func(resp kmsg.Response) { setThrottle(resp, int32(d.Milliseconds())) })
	if _, clientWaits := x.request.ResponseKind().(kmsg.ThrottleResponse).Throttle(); clientWaits {
		x.mute = max(x.mute, d)
	} else {
		x.delay += d
	}
	return fmt.Sprintf("throttled %s for %v", x.api(), d)
}

func setThrottle(resp kmsg.Response, millis int32) {
	if r, ok := resp.(kmsg.SetThrottleResponse); ok {
		r.SetThrottle(millis)
	}
}

// carries reports whether the response to req, at its version, has the field
// that set sets.
func carries(req kmsg.Request, set func(kmsg.Response)) bool {
	resp := req.ResponseKind()
	unset := resp.AppendTo(nil)
	set(resp)
	return !bytes.Equal(unset, resp.AppendTo(nil))
}
