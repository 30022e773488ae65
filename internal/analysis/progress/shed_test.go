package progress

import (
	"testing"
	"time"

	"kafkatap/decode/event"
	"kafkatap/internal/analysis/state"
	"kafkatap/internal/kafka"
)

func TestSheddingKeepsAWriteThatNamedNoTopic(t *testing.T) {
	s := state.New(state.NewLimits(0, 0, 0, 0), func(_, reason string) { t.Error(reason) })
	l := New(s, func(*Impact) {})
	e := &event.Event{Time: time.Unix(1e9, 0), Kind: event.RequestWaiting}
	e.Conn = 1
	e.APIKey = event.Some[int16](kafka.Produce)
	s.Advance(state.InstantOf(e.Time))
	l.Observe(e, s.Update(e))
	l.Shed()
	if l.writerCount != 1 {
		t.Errorf("%d writers are left", l.writerCount)
	}
}
