package diagnose_test

import (
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"kafkatap/decode/event"
	"kafkatap/internal/analysis/diagnose"
	"kafkatap/internal/testkit/replay"
)

// Saved events can be filtered, cut and joined in any way, and a broker can say anything.
func TestScrambledEventsAreSurvived(t *testing.T) {
	var sources [][]*event.Event
	for _, name := range slices.Sorted(maps.Keys(answers)) {
		sources = append(sources, replay.Events(t, incidentFile(t, name)))
	}
	for _, name := range replay.Names() {
		sources = append(sources, replay.Events(t, replay.File(t, name)))
	}
	sources = slices.DeleteFunc(sources, func(events []*event.Event) bool { return len(events) == 0 })
	impacts := 0
	for seed := range uint64(400) {
		var found diagnosis
		scramble(rand.New(rand.NewPCG(seed, 0)), sources, found.consumer(diagnose.Options{Snapshot: seed%50 == 0}))
		impacts += len(found.impacts)
		for _, i := range found.impacts {
			if !slices.ContainsFunc(found.findings, func(f *event.Event) bool { return f.FindingID == i.FindingID }) {
				t.Errorf("seed %d: %q has no finding", seed, i.Msg)
			}
		}
		if strings.Contains(found.text(), "%!") {
			t.Errorf("seed %d: %s", seed, found.text())
		}
	}
	if impacts == 0 {
		t.Error("no impact was reached")
	}
}

// scramble plays stretches of several sources as if they were one cluster's.
func scramble(r *rand.Rand, sources [][]*event.Event, to event.Consumer) {
	now := start
	for range 6 {
		events := sources[r.IntN(len(sources))]
		events = events[r.IntN(len(events))*r.IntN(2):]
		loss := r.Float64() * r.Float64() / 2
		shift := now.Sub(events[0].Time)
		for _, original := range events[:min(len(events), 600)] {
			if r.Float64() < loss {
				continue
			}
			e := original.Clone()
			e.Time = e.Time.Add(shift)
			e.ClusterID = ""
			damage(r, e)
			to.Event(e)
			if e.Time.After(now) {
				now = e.Time
				to.Tick(now)
			}
		}
		for range r.IntN(40) {
			now = now.Add(time.Second)
			to.Tick(now)
		}
	}
	to.End()
}

func damage(r *rand.Rand, e *event.Event) {
	code := int16(r.IntN(132) - 1)
	switch r.IntN(40) {
	case 0:
		e.ErrorCode = event.Some(code)
	case 1:
		e.Kind = event.RequestWaiting
	case 2:
		e.Origin = event.Origin{Conn: e.Conn}
	case 3:
		e.Subject = event.Subject{}
	case 4:
		e.Partitions = nil
	case 5:
		e.Conn = uint64(r.IntN(8))
	case 6:
		for i := range e.Partitions {
			e.Partitions[i].ErrorCode = code
			e.Errors = []string{"an error"}
		}
	case 7:
		for i := range e.Partitions {
			e.Partitions[i].Offset = event.Some(r.Int64N(1000) - 10)
		}
	}
}
