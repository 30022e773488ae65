package budget

import "testing"

var garbage []byte

func TestAPauserCollectsOnlyItsOwnHeapAndOnlyWhenDue(t *testing.T) {
	t.Setenv("GOGC", "")
	pauses := func() int64 { return sum("/gc/cycles/forced:gc-cycles") }
	p := Pauser{due: nextPause()}
	before := pauses()
	garbage = make([]byte, 2*(p.due-allocatedBytes()))
	p.CollectIfDue()
	if pauses() != before {
		t.Fatal("it collected the heap of a library's user")
	}
	ownsHeap.Store(true)
	defer ownsHeap.Store(false)
	p.CollectIfDue()
	p.CollectIfDue()
	if got := pauses() - before; got != 1 {
		t.Errorf("it collected %d times after %d bytes", got, len(garbage))
	}
}
