package plan

import "slices"

// Fault is what a drill does to its victims.
type Fault string

// The faults. docs/drill.md describes each.
const (
	None            Fault = "none"
	Kill            Fault = "kill"
	Freeze          Fault = "freeze"
	Restart         Fault = "restart"
	BlackHole       Fault = "black_hole"
	Forget          Fault = "forget"
	MTU             Fault = "mtu"
	ACL             Fault = "acl"
	Quota           Fault = "quota"
	TopicDeleted    Fault = "topic_deleted"
	StopsPolling    Fault = "stops_polling"
	PollInterval    Fault = "poll_interval"
	Poison          Fault = "poison"
	StopsCommitting Fault = "stops_committing"
	MemberExits     Fault = "member_exits"
	OpenTransaction Fault = "open_transaction"
	TooLarge        Fault = "too_large"
	SeeksAhead      Fault = "seeks_ahead"

	Rejected       Fault = "rejected"
	Lossy          Fault = "lossy"
	OneWay         Fault = "one_way"
	ConnectionCap  Fault = "connection_cap"
	BelowMinISR    Fault = "below_min_isr"
	Unreplicated   Fault = "unreplicated"
	TopicRecreated Fault = "topic_recreated"
	RecordsDeleted Fault = "records_deleted"
	Compacted      Fault = "compacted"
	ClientFrozen   Fault = "client_frozen"
)

// deck is dealt once in each 20 seeds, so that no run of seeds lacks a fault.
var deck = []Fault{
	Kill, Freeze, Restart, BlackHole, Forget, MTU, ACL, ACL, Quota, TopicDeleted,
	StopsPolling, PollInterval, Poison, StopsCommitting, MemberExits, OpenTransaction, TooLarge, SeeksAhead,
	None, None,
}

// secondDeck is for the seeds above secondDeckAbove, so that the lower ones keep their plans.
var secondDeck = []Fault{
	Rejected, Lossy, OneWay, ConnectionCap, BelowMinISR, Unreplicated, TopicRecreated, RecordsDeleted, Compacted, ClientFrozen,
}

const secondDeckAbove = 10_000

// Permanent reports whether the fault lasts to the end of the capture.
func (f Fault) Permanent() bool {
	return f == TopicDeleted || f == Poison || f == MemberExits
}

// Variant tells the forms of one fault apart.
type Variant string

// The variants.
const (
	Writes    Variant = "writes"    // ACL, Quota and MTU: what goes to the brokers
	Reads     Variant = "reads"     // those: what comes from them; BlackHole and Forget: only the consumer
	Both      Variant = "both"      // MTU, BlackHole and Forget
	Group     Variant = "group"     // ACL
	Leaves    Variant = "leaves"    // MemberExits
	Killed    Variant = "killed"    // MemberExits
	Partition Variant = "partition" // TooLarge: only the records of partition 0
	Topic     Variant = "topic"     // TooLarge: all records
	Reset     Variant = "reset"     // Rejected
	ICMP      Variant = "icmp"      // Rejected
)

var variants = map[Fault][]Variant{
	ACL:         {Writes, Reads, Group},
	Quota:       {Writes, Reads},
	BlackHole:   {Reads, Both},
	Forget:      {Reads, Both},
	MTU:         {Writes, Reads, Both},
	MemberExits: {Leaves, Leaves, Killed},
	TooLarge:    {Partition, Topic},
	Rejected:    {Reset, ICMP},
}

// Library is a Kafka client library.
type Library string

// The libraries.
const (
	Java       Library = "java"
	Librdkafka Library = "librdkafka"
	Sarama     Library = "sarama"
	FranzGo    Library = "franz-go"
	KafkaGo    Library = "kafka-go"
	KafkaJS    Library = "kafkajs"
)

var allLibraries = []Library{Java, Sarama, Librdkafka, KafkaGo, KafkaJS, FranzGo}

// libraries returns those in which an application can have the fault.
func (f Fault) libraries() []Library {
	switch f {
	case PollInterval:
		return []Library{Java, Librdkafka, KafkaJS}
	case SeeksAhead, RecordsDeleted:
		return []Library{Java, Librdkafka, KafkaJS, FranzGo}
	}
	return allLibraries
}

func (l Library) hasKIP848() bool {
	return slices.Contains([]Library{Java, Librdkafka, FranzGo}, l)
}
