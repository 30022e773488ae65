package diagnose

import "kafkatap/internal/kafka"

// The API keys that findings look at.
const (
	produce                = 0
	fetch                  = 1
	listOffsets            = 2
	metadata               = 3
	offsetCommit           = 8
	findCoordinator        = 10
	joinGroup              = 11
	heartbeat              = 12
	syncGroup              = 14
	saslHandshake          = 17
	apiVersions            = 18
	initProducerID         = 22
	txnOffsetCommit        = 28
	saslAuthenticate       = 36
	consumerGroupHeartbeat = 68
	getTelemetry           = 71
	pushTelemetry          = 72
	shareFetch             = 78
)

// The error codes that findings look at.
const (
	unknownServerError                 = -1
	offsetOutOfRange                   = 1
	corruptMessage                     = 2
	unknownTopicOrPartition            = 3
	leaderNotAvailable                 = 5
	notLeaderOrFollower                = 6
	messageTooLarge                    = 10
	invalidTopic                       = 17
	recordListTooLarge                 = 18
	notEnoughReplicas                  = 19
	invalidRequiredAcks                = 21
	topicAuthorizationFailed           = 29
	groupAuthorizationFailed           = 30
	clusterAuthorizationFailed         = 31
	invalidTimestamp                   = 32
	unsupportedSASLMechanism           = 33
	illegalSASLState                   = 34
	unsupportedVersionError            = 35
	unsupportedForMessageFormat        = 43
	policyViolation                    = 44
	outOfOrderSequence                 = 45
	invalidProducerEpoch               = 47
	transactionalIDAuthorizationFailed = 53
	storageError                       = 56
	tokenAuthorizationFailed           = 65
	fencedLeaderEpoch                  = 74
	unknownLeaderEpoch                 = 75
	unsupportedCompression             = 76
	invalidRecord                      = 87
	producerFencedError                = 90
	unknownTopicID                     = 100
	rebootstrapRequired                = 129
)

func isLeaderError(code int16) bool {
	return code == leaderNotAvailable || code == notLeaderOrFollower || code == fencedLeaderEpoch || code == unknownLeaderEpoch
}

// tooOld reports whether Kafka 4 has an API, but no longer this version of it.
func tooOld(key, version int16) bool {
	floor, ok := kafka.Kafka4Floor(key)
	return ok && version < floor
}
