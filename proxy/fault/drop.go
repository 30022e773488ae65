package fault

import "fmt"

// dropResponse lets the broker do the work, and hangs up in place of telling
// the client. Passing on any later response would break the client's pairing.
type dropResponse struct{}

func newDropResponse(value string, _ *scope) (action, error) {
	if value != "" {
		return nil, errTakesNoValue
	}
	return dropResponse{}, nil
}

func (dropResponse) fits(x *exchange) bool { return x.head.Answered && !x.settled }

func (dropResponse) inject(x *exchange, _ *fault) string {
	x.hangUp = true
	x.settled = true
	return fmt.Sprintf("dropped the broker's %s response and closed the connection", x.api())
}
