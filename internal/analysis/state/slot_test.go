package state

import "testing"

var (
	firstSlot  = NewSlot[*Client, int]()
	secondSlot = NewSlot[*Client, string]()
	thirdSlot  = NewSlot[*Client, int]()
)

func TestSlotsKeepTheirValuesWhicheverIsFilledFirst(t *testing.T) {
	c := new(Client)
	*thirdSlot.Of(c) = 3
	*firstSlot.Of(c) = 1
	if secondSlot.Value(c) != "" || secondSlot.Peek(c) != nil {
		t.Error("reading a slot filled it")
	}
	*secondSlot.Of(c) = "two"
	if first, second, third := firstSlot.Value(c), secondSlot.Value(c), thirdSlot.Value(c); first != 1 || second != "two" || third != 3 {
		t.Errorf("got %d, %q and %d", first, second, third)
	}
}
