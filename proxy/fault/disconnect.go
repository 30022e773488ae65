package fault

import "fmt"

// disconnect hangs up on a request that the broker never sees. Responses to
// earlier ones are delivered first.
type disconnect struct{}

func newDisconnect(value string, _ *scope) (action, error) {
	if value != "" {
		return nil, errTakesNoValue
	}
	return disconnect{}, nil
}

func (disconnect) fits(x *exchange) bool { return !x.settled }

func (disconnect) inject(x *exchange, _ *fault) string {
	x.forward = nil
	x.hangUp = true
	x.settled = true
	return fmt.Sprintf("closed the connection instead of forwarding %s", x.api())
}
