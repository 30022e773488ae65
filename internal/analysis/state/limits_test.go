package state

import (
	"fmt"
	"testing"
	"time"

	"kafkatap/decode/event"
)

func TestSheddingSparesWhatIsInUse(t *testing.T) {
	s := New(NewLimits(0, 0, 0, 0), func(_, reason string) { t.Error(reason) })
	now := time.Unix(1e9, 0)
	send := func(kind event.Kind, conn uint64, name string) {
		e := event.Event{Time: now, Kind: kind}
		e.Conn = conn
		e.ClientID = name
		e.Partitions = []event.PartitionData{{Topic: name}}
		s.Advance(InstantOf(now))
		s.Update(&e)
	}
	send(event.Exchange, 1, "busy")
	send(event.Exchange, 2, "gone")
	send(event.ConnectionClose, 2, "gone")
	now = now.Add(10 * time.Second)
	send(event.Exchange, 1, "busy")
	if shed := s.Shed(s.Now - time.Second); shed != 2 || len(s.clients) != 1 || s.topics[nameKey{s.home, "busy"}] == nil {
		t.Errorf("%d went, and %v and %v stay", shed, s.clients, s.topics)
	}
}

func TestTheLimitOnTopicsIsTheFlag(t *testing.T) {
	var said []string
	s := New(NewLimits(70_000, 0, 0, 0), func(_, reason string) { said = append(said, reason) })
	for i := range 70_010 {
		s.Topic(s.home, fmt.Sprint("topic-", i), "")
	}
	if len(s.topics) != 70_000 || fmt.Sprint(said) != "[more than 70000 topics; the others are left out of the findings: raise --max-partitions]" {
		t.Errorf("%d topics: %q", len(s.topics), said)
	}
}
