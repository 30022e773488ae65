package track

import (
	"fmt"
	"time"

	"kafkatap/internal/bounded/budget"
)

// idleExpiry is far above the 5 minutes in which every client refreshes the
// metadata of the topics that it uses.
const idleExpiry = 6 * time.Hour

// limit counts things that are remembered, up to a number that the user can raise.
type limit struct {
	count, max int
	// what names the things, and flag the way to raise max, if there is one.
	what, flag string
	reported   bool
}

// take counts one more, if it fits. The first that does not is reported.
func (l *limit) take(at *context) bool {
	if l.count < l.max && !budget.Full() {
		l.count++
		return true
	}
	if l.reported {
		return false
	}
	l.reported = true
	switch {
	case l.count < l.max:
		reportLeftOut(at, l.what, fmt.Sprintf("memory is short, so changes to new %s are not followed for now: %s", l.what, budget.Advice))
	case l.flag == "":
		reportLeftOut(at, l.what, fmt.Sprintf("more than %d %s; changes to the others are not followed, and this limit is fixed", l.max, l.what))
	default:
		reportLeftOut(at, l.what, fmt.Sprintf("more than %d %s; changes to the others are not followed: raise %s", l.max, l.what, l.flag))
	}
	return false
}

// recount sets the count after a sweep, and lets the limit be reported again.
func (l *limit) recount(count int) {
	l.count = count
	l.reported = false
}
