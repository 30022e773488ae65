package event

// This file has the words that fields with a fixed set of values can hold.
// Later releases may add words, so give a switch a default.

// Outcome says how an exchange ended.
type Outcome string

// The outcomes. A write with acks=0 expects no response.
const (
	OutcomeAnswered           Outcome = "answered"
	OutcomeUnanswered         Outcome = "unanswered"
	OutcomeNoResponseExpected Outcome = "no_response_expected"
	OutcomeRequestMissed      Outcome = "request_missed"
)

// Cause says why some traffic was not decoded.
type Cause string

// The causes of a gap.
const (
	CausePacketLoss Cause = "packet_loss"
	CauseSnapLength Cause = "snaplen"
	CauseJoinedLate Cause = "joined_late"
	CauseCutOff     Cause = "cut_off"
	CauseOverload   Cause = "overload"
	CauseLimit      Cause = "limit"
	// CauseNetworkLoss is bytes that did not reach the receiver either.
	CauseNetworkLoss Cause = "network_loss"
)

// The reasons of a ConnectionFailed event. In other events Reason is a phrase.
const (
	ReasonRefused = "refused"
	ReasonTimeout = "timeout"
	ReasonDNS     = "dns"
	ReasonTLS     = "tls"
)

// Speaks is the protocol that one side of a connection used.
type Speaks string

// The protocols that can be told apart.
const (
	SpeaksKafka   Speaks = "kafka"
	SpeaksTLS     Speaks = "tls"
	SpeaksSASL    Speaks = "sasl"
	SpeaksHTTP    Speaks = "http"
	SpeaksUnknown Speaks = "unknown"
)

// Change is what happened to a broker.
type Change string

// The changes.
const (
	ChangeRegistered   Change = "registered"
	ChangeFenced       Change = "fenced"
	ChangeUnfenced     Change = "unfenced"
	ChangeShuttingDown Change = "shutting_down"
	ChangeGone         Change = "gone"
	ChangeMoved        Change = "moved"
)

// State is the state of a topic, partition, replica or admin request. For a
// group or a transaction it is the broker's own word, such as Stable or Ongoing.
type State string

// The states that are not the broker's own words.
const (
	StateDeleted      State = "deleted"
	StateRecreated    State = "recreated"
	StateReassigning  State = "reassigning"
	StateLeader       State = "leader"
	StateFollower     State = "follower"
	StateStopped      State = "stopped"
	StateValidateOnly State = "validate_only"
)

// GroupType is the protocol by which a group is managed.
type GroupType string

// The types of group. GroupConsumer is the protocol of KIP-848.
const (
	GroupClassic  GroupType = "classic"
	GroupConsumer GroupType = "consumer"
	GroupShare    GroupType = "share"
	GroupStreams  GroupType = "streams"
)

// AdminAction is what an admin client asked for.
type AdminAction string

// The actions.
const (
	ActionCreateTopic          AdminAction = "create_topic"
	ActionDeleteTopic          AdminAction = "delete_topic"
	ActionCreatePartitions     AdminAction = "create_partitions"
	ActionDeleteRecords        AdminAction = "delete_records"
	ActionAlterConfig          AdminAction = "alter_config"
	ActionReassign             AdminAction = "reassign"
	ActionElectLeader          AdminAction = "elect_leader"
	ActionMoveReplicas         AdminAction = "move_replicas"
	ActionCreateACL            AdminAction = "create_acl"
	ActionDeleteACL            AdminAction = "delete_acl"
	ActionAlterQuota           AdminAction = "alter_quota"
	ActionAlterSCRAMUser       AdminAction = "alter_scram_user"
	ActionCreateToken          AdminAction = "create_token"
	ActionRenewToken           AdminAction = "renew_token"
	ActionExpireToken          AdminAction = "expire_token"
	ActionDeleteGroup          AdminAction = "delete_group"
	ActionAlterOffsets         AdminAction = "alter_offsets"
	ActionDeleteOffsets        AdminAction = "delete_offsets"
	ActionUpdateFeature        AdminAction = "update_feature"
	ActionUnregisterBroker     AdminAction = "unregister_broker"
	ActionUnregisterController AdminAction = "unregister_controller"
	ActionAddVoter             AdminAction = "add_voter"
	ActionRemoveVoter          AdminAction = "remove_voter"
)

// Result is how a transaction ended.
type Result string

// The results.
const (
	ResultCommit Result = "commit"
	ResultAbort  Result = "abort"
)

// FaultKind is a kind of fault that the proxy injects.
type FaultKind string

// The kinds of fault.
const (
	FaultError        FaultKind = "error"
	FaultDelay        FaultKind = "delay"
	FaultThrottle     FaultKind = "throttle"
	FaultDropResponse FaultKind = "drop-response"
	FaultDisconnect   FaultKind = "disconnect"
	FaultMaxVersion   FaultKind = "max-version"
)

// Direction says whether a record was written or read.
type Direction string

// The directions.
const (
	DirectionProduce Direction = "produce"
	DirectionFetch   Direction = "fetch"
)

// StepKind says what happened to a record.
type StepKind string

// The steps of a trace. docs/records.md describes each.
const (
	StepSent                 StepKind = "sent"
	StepResent               StepKind = "resent"
	StepAcknowledged         StepKind = "acknowledged"
	StepRefused              StepKind = "refused"
	StepUnanswered           StepKind = "unanswered"
	StepReplicated           StepKind = "replicated"
	StepTransactionCommitted StepKind = "transaction_committed"
	StepTransactionAborted   StepKind = "transaction_aborted"
	StepFetched              StepKind = "fetched"
	StepRefetched            StepKind = "refetched"
	StepCommitted            StepKind = "committed"
	StepOverwritten          StepKind = "overwritten"
)

// Encoding says how bytes that are not UTF-8 are given. It is empty for UTF-8.
type Encoding string

// EncodingBase64 is standard base64, with padding.
const EncodingBase64 Encoding = "base64"

// Codec is a batch's compression.
type Codec string

// The codecs.
const (
	CodecNone    Codec = "none"
	CodecGzip    Codec = "gzip"
	CodecSnappy  Codec = "snappy"
	CodecLZ4     Codec = "lz4"
	CodecZstd    Codec = "zstd"
	CodecUnknown Codec = "unknown"
)

// Control is the type of a control record. A new type is "unknown_" and its number.
type Control string

// The types. All but the first two are of KRaft's metadata log.
const (
	ControlAbort          Control = "abort"
	ControlCommit         Control = "commit"
	ControlLeaderChange   Control = "leader_change"
	ControlSnapshotHeader Control = "snapshot_header"
	ControlSnapshotFooter Control = "snapshot_footer"
	ControlKRaftVersion   Control = "kraft_version"
	ControlKRaftVoters    Control = "kraft_voters"
)

// Confidence says how sure a finding is.
type Confidence string

// The degrees of confidence.
const (
	ConfidenceCertain Confidence = "certain"
	ConfidenceLikely  Confidence = "likely"
)

// Status says whether a finding or an impact is over.
type Status string

// The statuses.
const (
	StatusOngoing  Status = "ongoing"
	StatusResolved Status = "resolved"
)
