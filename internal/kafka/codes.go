package kafka

// The API keys that the analysis looks at.
const (
	Produce                   = 0
	Fetch                     = 1
	ListOffsets               = 2
	Metadata                  = 3
	OffsetCommit              = 8
	OffsetFetch               = 9
	FindCoordinator           = 10
	JoinGroup                 = 11
	Heartbeat                 = 12
	LeaveGroup                = 13
	SyncGroup                 = 14
	SASLHandshake             = 17
	APIVersions               = 18
	InitProducerID            = 22
	OffsetForLeaderEpoch      = 23
	AddPartitionsToTxn        = 24
	AddOffsetsToTxn           = 25
	EndTxn                    = 26
	TxnOffsetCommit           = 28
	SASLAuthenticate          = 36
	ConsumerGroupHeartbeat    = 68
	GetTelemetrySubscriptions = 71
	PushTelemetry             = 72
	ShareGroupHeartbeat       = 76
	ShareFetch                = 78
	StreamsGroupHeartbeat     = 88
)

// The error codes that the analysis looks at.
const (
	UnknownServerError                 = -1
	OffsetOutOfRange                   = 1
	CorruptMessage                     = 2
	UnknownTopicOrPartition            = 3
	LeaderNotAvailable                 = 5
	NotLeaderOrFollower                = 6
	RequestTimedOut                    = 7
	ReplicaNotAvailable                = 9
	MessageTooLarge                    = 10
	CoordinatorLoadInProgress          = 14
	CoordinatorNotAvailable            = 15
	NotCoordinator                     = 16
	InvalidTopic                       = 17
	RecordListTooLarge                 = 18
	NotEnoughReplicas                  = 19
	NotEnoughReplicasAfterAppend       = 20
	InvalidRequiredAcks                = 21
	IllegalGeneration                  = 22
	InconsistentGroupProtocol          = 23
	InvalidGroupID                     = 24
	UnknownMemberID                    = 25
	InvalidSessionTimeout              = 26
	RebalanceInProgress                = 27
	TopicAuthorizationFailed           = 29
	GroupAuthorizationFailed           = 30
	ClusterAuthorizationFailed         = 31
	InvalidTimestamp                   = 32
	UnsupportedSASLMechanism           = 33
	IllegalSASLState                   = 34
	UnsupportedVersion                 = 35
	UnsupportedForMessageFormat        = 43
	PolicyViolation                    = 44
	OutOfOrderSequence                 = 45
	DuplicateSequence                  = 46
	InvalidProducerEpoch               = 47
	InvalidTxnState                    = 48
	InvalidProducerIDMapping           = 49
	InvalidTransactionTimeout          = 50
	ConcurrentTransactions             = 51
	TransactionalIDAuthorizationFailed = 53
	StorageError                       = 56
	UnknownProducerID                  = 59
	TokenAuthorizationFailed           = 65
	ListenerNotFound                   = 72
	FencedLeaderEpoch                  = 74
	UnknownLeaderEpoch                 = 75
	UnsupportedCompression             = 76
	MemberIDRequired                   = 79
	GroupMaxSizeReached                = 81
	FencedInstanceID                   = 82
	InvalidRecord                      = 87
	UnstableOffsetCommit               = 88
	ProducerFenced                     = 90
	UnknownTopicID                     = 100
	InconsistentTopicID                = 103
	FencedMemberEpoch                  = 110
	UnreleasedInstanceID               = 111
	UnsupportedAssignor                = 112
	TransactionAbortable               = 120
	RebootstrapRequired                = 129
)

// IsHandshake is true for the APIs that come before a connection's real work,
// or beside it.
func IsHandshake(key int16) bool {
	return key == APIVersions || key == SASLHandshake || key == SASLAuthenticate || key == GetTelemetrySubscriptions || key == PushTelemetry
}

// IsHeartbeat is true for the heartbeats of all types of group.
func IsHeartbeat(key int16) bool {
	return key == Heartbeat || key == ConsumerGroupHeartbeat || key == ShareGroupHeartbeat || key == StreamsGroupHeartbeat
}

// IsLeaderError is true for the errors that send a client to another leader.
func IsLeaderError(code int16) bool {
	return code == LeaderNotAvailable || code == NotLeaderOrFollower || code == FencedLeaderEpoch || code == UnknownLeaderEpoch
}

// IsCoordinatorError is true for the errors that send a client to look for its coordinator.
func IsCoordinatorError(code int16) bool {
	return code == CoordinatorLoadInProgress || code == CoordinatorNotAvailable || code == NotCoordinator
}

// IsUnknownTopic is true for the errors that deny a topic's existence.
func IsUnknownTopic(code int16) bool {
	return code == UnknownTopicOrPartition || code == UnknownTopicID || code == InconsistentTopicID
}

// IsDenial is true for the errors of an ACL.
func IsDenial(code int16) bool {
	return code == TopicAuthorizationFailed || code == GroupAuthorizationFailed || code == ClusterAuthorizationFailed ||
		code == TransactionalIDAuthorizationFailed || code == TokenAuthorizationFailed
}

// IsEviction is true for the errors that tell a member that its group has dropped it.
func IsEviction(code int16) bool {
	return code == UnknownMemberID || code == IllegalGeneration || code == FencedMemberEpoch
}

// IsFinalForMember is true for the errors that a group will give at every attempt to join.
func IsFinalForMember(code int16) bool {
	switch code {
	case InconsistentGroupProtocol, InvalidGroupID, InvalidSessionTimeout, GroupMaxSizeReached, FencedInstanceID, UnsupportedAssignor:
		return true
	}
	return false
}

// IsFinalForWrite is true for the errors after which no producer sends the
// batch again. Java's does split a batch that is too large.
func IsFinalForWrite(code int16) bool {
	switch code {
	case UnknownServerError, MessageTooLarge, InvalidTopic, RecordListTooLarge, InvalidRequiredAcks, InvalidTimestamp, UnsupportedVersion,
		UnsupportedForMessageFormat, PolicyViolation, InvalidTxnState, InvalidProducerIDMapping, UnsupportedCompression, InvalidRecord,
		ProducerFenced, TransactionAbortable:
		return true
	}
	return IsDenial(code)
}

// RemovedIn4 reports whether Kafka 4 has an API, but no longer this version of it.
func RemovedIn4(key, version int16) bool {
	floor, ok := Kafka4Floor(key)
	return ok && version < floor
}
