package report

import (
	"testing"
	"time"
)

func TestASnapshotLeavesRoomForTablesThatAreStillFilling(t *testing.T) {
	start := time.Unix(0, 0)
	g := growth{at: start}
	for _, step := range []struct{ second, cost, want int }{{1, 500, 500}, {11, 1500, 100}, {12, 1500, 0}, {13, 200, 0}} {
		if got := g.ahead(step.cost, start.Add(time.Duration(step.second)*time.Second)); got != step.want {
			t.Errorf("at %d s: %d, want %d", step.second, got, step.want)
		}
	}
}
