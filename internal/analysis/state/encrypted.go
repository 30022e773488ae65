package state

import (
	"time"

	"kafkatap/decode/event"
)

// turnKinds guesses, from the sizes and times of its turns, whether an encrypted
// connection carries fetches. A broker answers those without waiting for another.
type turnKinds struct{ likeFetches int }

const (
	turnsRemembered = 8
	// An idle fetch is small, and waits for about half a second.
	smallRequest              = 300
	shortestPoll, longestPoll = 90 * time.Millisecond, time.Second
)

func (t *turnKinds) note(e *event.Event) {
	took := Millis(e.LatencyMillis)
	polled := took >= shortestPoll && e.RequestBytes < smallRequest
	if took <= longestPoll && (polled || e.ResponseBytes > e.RequestBytes) {
		t.likeFetches = min(t.likeFetches+1, turnsRemembered)
	} else {
		t.likeFetches = max(t.likeFetches-1, 0)
	}
}

func (t *turnKinds) fetches() bool { return t.likeFetches > turnsRemembered*2/3 }
