package state

// Slots holds what others keep about a connection, client, broker, partition or
// group. It is forgotten together with that, so they need no tables of their own.
type Slots struct{ values []any }

// Slot is a typed place in the Slots of every Owner.
type Slot[Owner owner, T any] struct{ index int }

type owner interface {
	slots() *Slots
	// counter numbers the slots of one type of owner.
	counter() *int
}

// NewSlot reserves a place. It must be called while packages are initialised.
func NewSlot[Owner owner, T any]() Slot[Owner, T] {
	var none Owner
	next := none.counter()
	*next++
	return Slot[Owner, T]{index: *next - 1}
}

// Of returns the owner's value, which starts as zero.
func (s Slot[Owner, T]) Of(o Owner) *T {
	if value := s.Peek(o); value != nil {
		return value
	}
	slots := o.slots()
	if slots.values == nil {
		slots.values = make([]any, *o.counter())
	}
	value := new(T)
	slots.values[s.index] = value
	return value
}

// Peek returns the owner's value, or nil if it has none yet.
func (s Slot[Owner, T]) Peek(o Owner) *T {
	values := o.slots().values
	if values == nil {
		return nil
	}
	value, _ := values[s.index].(*T)
	return value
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
