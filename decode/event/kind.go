package event

import (
	"fmt"
	"slices"
)

// Kind is an event's type.
type Kind string

// The kinds of event. docs/events.md describes each.
const (
	Exchange           Kind = "exchange"
	ConnectionOpen     Kind = "connection_open"
	ConnectionClose    Kind = "connection_close"
	ConnectionFailed   Kind = "connection_failed"
	VersionNegotiation Kind = "version_negotiation"
	LeaderError        Kind = "leader_error"
	APIError           Kind = "api_error"
	LeaderChange       Kind = "leader_change"
	ISRChange          Kind = "isr_change"
	ControllerChange   Kind = "controller_change"
	CoordinatorChange  Kind = "coordinator_change"
	BrokerChange       Kind = "broker_change"
	BrokerState        Kind = "broker_state"
	TopicState         Kind = "topic_state"
	PartitionState     Kind = "partition_state"
	GroupState         Kind = "group_state"
	OffsetCommit       Kind = "offset_commit"
	ReplicaState       Kind = "replica_state"
	ReplicaRedirect    Kind = "replica_redirect"
	Vote               Kind = "vote"
	Rebalance          Kind = "rebalance"
	MemberLeft         Kind = "member_left"
	Auth               Kind = "auth"
	Admin              Kind = "admin"
	Transaction        Kind = "transaction"
	Throttle           Kind = "throttle"
	TLS                Kind = "tls"
	ProtocolMismatch   Kind = "protocol_mismatch"
	Gap                Kind = "gap"
	Undecoded          Kind = "undecoded"
	Fault              Kind = "fault"
	Record             Kind = "record"
	Trace              Kind = "trace"
	Finding            Kind = "finding"
	Impact             Kind = "impact"
	RequestWaiting     Kind = "request_waiting"
	EncryptedExchange  Kind = "encrypted_exchange"
	Network            Kind = "network"
	ProtocolViolation  Kind = "protocol_violation"
	ClusterChange      Kind = "cluster_change"
	TransactionState   Kind = "transaction_state"

	ZooKeeperConnection Kind = "zookeeper_connection"
	ZooKeeperExchange   Kind = "zookeeper_exchange"
	ZooKeeperSession    Kind = "zookeeper_session"
)

// Kinds lists them all.
var Kinds = []Kind{
	Exchange, ConnectionOpen, ConnectionClose, ConnectionFailed, VersionNegotiation, LeaderError, APIError, LeaderChange,
	ISRChange, ControllerChange, CoordinatorChange, BrokerChange, BrokerState, TopicState, PartitionState, GroupState,
	OffsetCommit, ReplicaState, ReplicaRedirect, Vote, Rebalance, MemberLeft, Auth, Admin,
	Transaction, Throttle, TLS, ProtocolMismatch, Gap, Undecoded, Fault, Record, Trace,
	Finding, Impact, RequestWaiting, EncryptedExchange, Network, ProtocolViolation, ClusterChange, TransactionState,
	ZooKeeperConnection, ZooKeeperExchange, ZooKeeperSession,
}

// Level says how much an event matters.
type Level int8

// The levels, in rising order.
const (
	Debug Level = iota
	Info
	Warn
	Error
)

var levelNames = []string{"debug", "info", "warn", "error"}

func (l Level) String() string { return levelNames[l] }

// MarshalText gives the level's name.
func (l Level) MarshalText() ([]byte, error) { return []byte(l.String()), nil }

// UnmarshalText reads a level's name.
func (l *Level) UnmarshalText(name []byte) error {
	i := slices.Index(levelNames, string(name))
	if i < 0 {
		return fmt.Errorf("%q is not a level: use debug, info, warn or error", name)
	}
	*l = Level(i)
	return nil
}
