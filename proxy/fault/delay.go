package fault

import (
	"fmt"
	"time"
)

// delay holds a response back. Those behind it wait too, as they would behind a
// slow request at the broker.
type delay time.Duration

func newDelay(value string, _ *scope) (action, error) {
	d, err := parseDuration("delay", value)
	return delay(d), err
}

func (delay) fits(x *exchange) bool { return x.head.Answered }

func (d delay) inject(x *exchange, _ *fault) string {
	x.delay += time.Duration(d)
	return fmt.Sprintf("held the %s response for %v", x.api(), time.Duration(d))
}
