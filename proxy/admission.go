package proxy

import (
	"sync"
	"time"
)

const (
	// maxAdmitted new connections are worked on at once. The others wait in the
	// kernel's backlog, not in front of the traffic of those that are connected.
	maxAdmitted = 8
	// longestAdmission keeps a slow broker or a silent client from holding a place.
	longestAdmission = 10 * time.Millisecond
)

// admit waits for a place for a new connection. It is free again once done has
// been called, or after longestAdmission.
func (p *Proxy) admit() (done func()) {
	p.admitted <- struct{}{}
	leave := sync.OnceFunc(func() { <-p.admitted })
	timer := time.AfterFunc(longestAdmission, leave)
	return func() {
		timer.Stop()
		leave()
	}
}
