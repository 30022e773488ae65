// Package kafka holds facts about Apache Kafka that need no codec: the names
// of APIs and errors, and the versions that Kafka 4 accepts.
package kafka

import (
	"strconv"
	"strings"
)

// Release is the newest Kafka release whose protocol is understood.
const Release = "4.4"

// DefaultPort is where a broker listens unless it is told otherwise.
const DefaultPort = 9092

// MaxKey is the highest API key of that release.
const MaxKey = int16(len(apis) - 1)

// APIName returns Kafka's name for an API key, or UNKNOWN(n).
func APIName(key int16) string {
	if key < 0 || key > MaxKey {
		return "UNKNOWN(" + strconv.Itoa(int(key)) + ")"
	}
	return apis[key].name
}

// APIKey is the reverse of APIName for the keys that have names, in any case.
func APIKey(name string) (key int16, ok bool) {
	for key, api := range apis {
		if strings.EqualFold(api.name, name) {
			return int16(key), true
		}
	}
	return 0, false
}

// Kafka4Floor returns the oldest version of an API that Kafka 4 accepts
// (KIP-896). It is not ok for an API that Kafka 4 does not have.
func Kafka4Floor(key int16) (version int16, ok bool) {
	if key < 0 || key > MaxKey || apis[key].floor == removed {
		return 0, false
	}
	return apis[key].floor, true
}

// RestoredIn returns the release that accepts a version again, if Kafka 4.0.0
// refused it (KAFKA-19444). For every other version it is empty.
func RestoredIn(key, version int16) (release string) {
	if APIName(key) == "JoinGroup" && version < 2 {
		return "4.0.1"
	}
	return ""
}

// IsVendorKey is true for the API keys from 10000, which vendors such as
// Confluent use for APIs of their own.
func IsVendorKey(key int16) bool { return key >= 10_000 }

const removed = -1

var apis = [...]struct {
	name  string
	floor int16
}{
	0:  {"Produce", 3},
	1:  {"Fetch", 4},
	2:  {"ListOffsets", 1},
	3:  {"Metadata", 0},
	4:  {"LeaderAndIsr", removed},
	5:  {"StopReplica", removed},
	6:  {"UpdateMetadata", removed},
	7:  {"ControlledShutdown", removed},
	8:  {"OffsetCommit", 2},
	9:  {"OffsetFetch", 1},
	10: {"FindCoordinator", 0},
	11: {"JoinGroup", 0},
	12: {"Heartbeat", 0},
	13: {"LeaveGroup", 0},
	14: {"SyncGroup", 0},
	15: {"DescribeGroups", 0},
	16: {"ListGroups", 0},
	17: {"SaslHandshake", 0},
	18: {"ApiVersions", 0},
	19: {"CreateTopics", 2},
	20: {"DeleteTopics", 1},
	21: {"DeleteRecords", 0},
	22: {"InitProducerId", 0},
	23: {"OffsetForLeaderEpoch", 2},
	24: {"AddPartitionsToTxn", 0},
	25: {"AddOffsetsToTxn", 0},
	26: {"EndTxn", 0},
	27: {"WriteTxnMarkers", 1},
	28: {"TxnOffsetCommit", 0},
	29: {"DescribeAcls", 1},
	30: {"CreateAcls", 1},
	31: {"DeleteAcls", 1},
	32: {"DescribeConfigs", 1},
	33: {"AlterConfigs", 0},
	34: {"AlterReplicaLogDirs", 1},
	35: {"DescribeLogDirs", 1},
	36: {"SaslAuthenticate", 0},
	37: {"CreatePartitions", 0},
	38: {"CreateDelegationToken", 1},
	39: {"RenewDelegationToken", 1},
	40: {"ExpireDelegationToken", 1},
	41: {"DescribeDelegationToken", 1},
	42: {"DeleteGroups", 0},
	43: {"ElectLeaders", 0},
	44: {"IncrementalAlterConfigs", 0},
	45: {"AlterPartitionReassignments", 0},
	46: {"ListPartitionReassignments", 0},
	47: {"OffsetDelete", 0},
	48: {"DescribeClientQuotas", 0},
	49: {"AlterClientQuotas", 0},
	50: {"DescribeUserScramCredentials", 0},
	51: {"AlterUserScramCredentials", 0},
	52: {"Vote", 0},
	53: {"BeginQuorumEpoch", 0},
	54: {"EndQuorumEpoch", 0},
	55: {"DescribeQuorum", 0},
	56: {"AlterPartition", 2},
	57: {"UpdateFeatures", 0},
	58: {"Envelope", 0},
	59: {"FetchSnapshot", 0},
	60: {"DescribeCluster", 0},
	61: {"DescribeProducers", 0},
	62: {"BrokerRegistration", 0},
	63: {"BrokerHeartbeat", 0},
	64: {"UnregisterBroker", 0},
	65: {"DescribeTransactions", 0},
	66: {"ListTransactions", 0},
	67: {"AllocateProducerIds", 0},
	68: {"ConsumerGroupHeartbeat", 0},
	69: {"ConsumerGroupDescribe", 0},
	70: {"ControllerRegistration", 0},
	71: {"GetTelemetrySubscriptions", 0},
	72: {"PushTelemetry", 0},
	73: {"AssignReplicasToDirs", 0},
	74: {"ListConfigResources", 0},
	75: {"DescribeTopicPartitions", 0},
	76: {"ShareGroupHeartbeat", 1},
	77: {"ShareGroupDescribe", 1},
	78: {"ShareFetch", 1},
	79: {"ShareAcknowledge", 1},
	80: {"AddRaftVoter", 0},
	81: {"RemoveRaftVoter", 0},
	82: {"UpdateRaftVoter", 0},
	83: {"InitializeShareGroupState", 0},
	84: {"ReadShareGroupState", 0},
	85: {"WriteShareGroupState", 0},
	86: {"DeleteShareGroupState", 0},
	87: {"ReadShareGroupStateSummary", 0},
	88: {"StreamsGroupHeartbeat", 0},
	89: {"StreamsGroupDescribe", 0},
	90: {"DescribeShareGroupOffsets", 0},
	91: {"AlterShareGroupOffsets", 0},
	92: {"DeleteShareGroupOffsets", 0},
	93: {"StreamsGroupTopologyDescriptionUpdate", 0},
	94: {"UnregisterController", 0},
}
