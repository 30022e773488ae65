package state

import (
	"math/bits"
	"slices"
)

// Slots holds what others keep about a connection, client, broker, partition or
// group. It is forgotten together with that, so they need no tables of their own.
type Slots struct {
	// values has one value for each bit of used. Most owners use few of their slots.
	used   uint64
	values []any
}

// Slot is a typed place in the Slots of every Owner.
type Slot[Owner owner, T any] struct{ bit uint64 }

type owner interface {
	slots() *Slots
	// counter numbers the slots of one type of owner.
	counter() *int
}

// NewSlot reserves a place. It must be called while packages are initialised.
func NewSlot[Owner owner, T any]() Slot[Owner, T] {
	var none Owner
	next := none.counter()
	if *next == 64 {
		panic("a type of owner has more slots than Slots.used has bits")
	}
	*next++
	return Slot[Owner, T]{bit: 1 << (*next - 1)}
}

// Of returns the owner's value, which starts as zero.
func (s Slot[Owner, T]) Of(o Owner) *T {
	slots := o.slots()
	if slots.used&s.bit == 0 {
		slots.insert(s.bit, new(T))
	}
	return slots.values[slots.indexOf(s.bit)].(*T)
}

// Peek returns the owner's value, or nil if it has none yet.
func (s Slot[Owner, T]) Peek(o Owner) *T {
	slots := o.slots()
	if slots.used&s.bit == 0 {
		return nil
	}
	return slots.values[slots.indexOf(s.bit)].(*T)
}

// Value returns a copy of the owner's value. Unlike Of, it takes no memory.
func (s Slot[Owner, T]) Value(o Owner) (value T) {
	if kept := s.Peek(o); kept != nil {
		return *kept
	}
	return value
}

func (s *Slots) indexOf(bit uint64) int { return bits.OnesCount64(s.used & (bit - 1)) }

func (s *Slots) insert(bit uint64, value any) {
	s.used |= bit
	s.values = slices.Insert(s.values, s.indexOf(bit), value)
}

func (s *Slots) slots() *Slots { return s }

var connSlots, clientSlots, clusterSlots, brokerSlots, listenerSlots, topicSlots, partitionSlots, groupSlots, memberSlots, absenceSlots, silenceSlots int

func (*Conn) counter() *int      { return &connSlots }
func (*Client) counter() *int    { return &clientSlots }
func (*Cluster) counter() *int   { return &clusterSlots }
func (*Broker) counter() *int    { return &brokerSlots }
func (*Listener) counter() *int  { return &listenerSlots }
func (*Topic) counter() *int     { return &topicSlots }
func (*Partition) counter() *int { return &partitionSlots }
func (*Group) counter() *int     { return &groupSlots }
func (*Member) counter() *int    { return &memberSlots }
func (*Absence) counter() *int   { return &absenceSlots }
func (*Silence) counter() *int   { return &silenceSlots }
