package event

import "time"

//go:generate go run ./generate

// Event is a fact about the traffic, or a finding drawn from such facts.
//
// A consumer borrows it: use Clone to keep one. Its strings may be kept.
type Event struct {
	// Time is when the frame's last byte was on the wire. It need not rise.
	Time  time.Time `json:"ts"`
	Level Level     `json:"level"`
	Kind  Kind      `json:"event"`
	// Msg is usually empty until it is printed: read it with Message.
	Msg string `json:"msg"`
	// Count is how many events a folded one stands for, or a finding's size.
	Count Opt[int64] `json:"count,omitzero"`
	// Line is the JSON that a saved event was read from. It is printed in the
	// event's place, so that what a newer release wrote survives.
	Line string `json:"-"`

	Origin
	Call
	Subject
	Problem
	Traffic
	Link
	Negotiation
	Cluster
	Membership
	Action
	Payload
	Diagnosis
	ZooKeeper
}

// Origin says whose traffic an event comes from.
type Origin struct {
	Conn uint64 `json:"conn,omitzero"`
	// Client and Broker are the ip:port of the side that asks and the side
	// that answers. An event about a broker names that broker instead.
	Client    string     `json:"client,omitzero"`
	Broker    string     `json:"broker,omitzero"`
	ClusterID string     `json:"cluster_id,omitzero"`
	BrokerID  Opt[int32] `json:"broker_id,omitzero"`
	ClientID  string     `json:"client_id,omitzero"`
	Principal string     `json:"principal,omitzero"`
	Tap       string     `json:"tap,omitzero"`
	// PID and Process name the local process that holds an end of the connection.
	PID     int64  `json:"pid,omitzero"`
	Process string `json:"process,omitzero"`
	// Packet and RequestPacket are the frame numbers that Wireshark shows.
	Packet        uint64 `json:"packet,omitzero"`
	RequestPacket uint64 `json:"request_packet,omitzero"`
	File          string `json:"file,omitzero"`
}

// Call names the exchange that an event comes from.
type Call struct {
	API           string     `json:"api,omitzero"`
	APIKey        Opt[int16] `json:"api_key,omitzero"`
	APIVersion    Opt[int16] `json:"api_version,omitzero"`
	CorrelationID Opt[int32] `json:"correlation_id,omitzero"`
	// Forwarded is true for a request that a broker passed on in an Envelope.
	Forwarded bool `json:"forwarded,omitzero"`
	// Injected is true when the proxy tampered with the exchange on purpose.
	Injected bool `json:"injected,omitzero"`
}

// Subject says what an event is about.
type Subject struct {
	Topic           string     `json:"topic,omitzero"`
	TopicID         string     `json:"topic_id,omitzero"`
	Partition       Opt[int32] `json:"partition,omitzero"`
	Group           string     `json:"group,omitzero"`
	MemberID        string     `json:"member_id,omitzero"`
	TransactionalID string     `json:"transactional_id,omitzero"`
	// Resource is anything else with a name: a config's owner, a user, an ACL.
	Resource string `json:"resource,omitzero"`
}

// Problem says what went wrong.
type Problem struct {
	Error        string     `json:"error,omitzero"`
	ErrorCode    Opt[int16] `json:"error_code,omitzero"`
	ErrorMessage string     `json:"error_message,omitzero"`
	// Reason is a word for connection_failed, and a phrase elsewhere.
	Reason string `json:"reason,omitzero"`
	// Cause and Bytes describe a gap.
	Cause Cause      `json:"cause,omitzero"`
	Bytes Opt[int64] `json:"bytes,omitzero"`
	// LeftOut names what a limit left out, in a gap that hid no traffic.
	LeftOut string `json:"left_out,omitzero"`
	// Field and FrameOffset say where a malformed body stopped making sense.
	Field       string     `json:"field,omitzero"`
	FrameOffset Opt[int64] `json:"frame_offset,omitzero"`
	// TrailingBytes counts the bytes of a request that follow its body.
	TrailingBytes int64 `json:"trailing_bytes,omitzero"`
	// Routine is true for an error by which the protocol moves a client along.
	Routine bool `json:"routine,omitzero"`
	// Violation says which rule of the protocol was broken.
	Violation Violation `json:"violation,omitzero"`
}

// Traffic describes an exchange.
type Traffic struct {
	Outcome Outcome `json:"outcome,omitzero"`
	// RequestBytes and ResponseBytes include the length prefix.
	RequestBytes   int64        `json:"request_bytes,omitzero"`
	ResponseBytes  int64        `json:"response_bytes,omitzero"`
	LatencyMillis  Opt[float64] `json:"latency_ms,omitzero"`
	ThrottleMillis Opt[int32]   `json:"throttle_ms,omitzero"`
	Acks           Opt[int16]   `json:"acks,omitzero"`
	// RequestTimeoutMillis is how long a Produce lets the broker wait for its replicas.
	RequestTimeoutMillis Opt[int32] `json:"request_timeout_ms,omitzero"`
	// MaxWaitMillis and MinBytes say how long a Fetch lets the broker wait, and for what.
	MaxWaitMillis Opt[int32] `json:"max_wait_ms,omitzero"`
	MinBytes      Opt[int32] `json:"min_bytes,omitzero"`
	// ReadCommitted is true for a Fetch or ListOffsets that stops at an open transaction.
	ReadCommitted bool `json:"read_committed,omitzero"`
	// TimeoutMillis is a transaction's timeout, or the lifetime of a SASL session.
	TimeoutMillis Opt[int64] `json:"timeout_ms,omitzero"`
	// Partial is true if only the start of the request was sent. RequestBytes is
	// then the size that it claimed.
	Partial bool `json:"partial,omitzero"`
	// Delivered says of a request without an answer whether the broker's host
	// acknowledged all of it.
	Delivered Opt[bool] `json:"delivered,omitzero"`
	// ReplicaID is set when the one who fetches is a broker.
	ReplicaID Opt[int32] `json:"replica_id,omitzero"`
	// Topics holds ids where names are not known. For a Fetch it covers the
	// whole session, not only what this exchange names.
	Topics     []string        `json:"topics,omitzero"`
	Records    Opt[int64]      `json:"records,omitzero"`
	Errors     []string        `json:"errors,omitzero"`
	Partitions []PartitionData `json:"partitions,omitzero"`
	// Advertised is where a Metadata response sends the client.
	Advertised []Advertised `json:"advertised,omitzero"`
	Request    Body         `json:"request,omitzero"`
	Response   Body         `json:"response,omitzero"`
	// RequestHex and ResponseHex are whole frames, with secrets blanked.
	RequestHex  string `json:"request_hex,omitzero"`
	ResponseHex string `json:"response_hex,omitzero"`
}

// PartitionData is what an exchange moved, asked or learnt for one partition.
type PartitionData struct {
	Topic     string `json:"topic,omitzero"`
	TopicID   string `json:"topic_id,omitzero"`
	Partition int32  `json:"partition"`
	Records   int64  `json:"records"`
	Bytes     int64  `json:"bytes"`
	// Offset is where a write landed, where a read was asked to begin, or
	// what ListOffsets answered.
	Offset        Opt[int64] `json:"offset,omitzero"`
	HighWatermark Opt[int64] `json:"high_watermark,omitzero"`
	// LastStableOffset is set when an open transaction keeps it below the high watermark.
	LastStableOffset Opt[int64] `json:"last_stable_offset,omitzero"`
	// NextOffset follows the last whole batch of a Fetch response. LastOffset is
	// that of the last record for the application: no marker, and not aborted.
	// In a batch that compaction has thinned, that record may be later still.
	NextOffset Opt[int64] `json:"next_offset,omitzero"`
	LastOffset Opt[int64] `json:"last_offset,omitzero"`
	// EpochEndOffset is where the leader says that the reader's epoch ended.
	EpochEndOffset Opt[int64] `json:"epoch_end_offset,omitzero"`
	// Timestamp is that of a write's first record, in Unix milliseconds.
	Timestamp Opt[int64] `json:"timestamp,omitzero"`
	// Codec is that of a write's first batch.
	Codec Codec `json:"codec,omitzero"`
	// ProducerID and Sequence identify an idempotent write across its retries.
	ProducerID Opt[int64] `json:"producer_id,omitzero"`
	Sequence   Opt[int32] `json:"sequence,omitzero"`
	ErrorCode  int16      `json:"error_code,omitzero"`
}

// Advertised is a broker as a client was told of it.
type Advertised struct {
	BrokerID int32  `json:"broker_id"`
	Address  string `json:"address"`
	// Leads is true if it leads a partition in the same response.
	Leads bool `json:"leads"`
}

// Link describes a connection.
type Link struct {
	// Host is the host:port that was dialled, or the name that was looked up.
	Host string `json:"host,omitzero"`
	// OriginalClient comes from a PROXY protocol header.
	OriginalClient string `json:"original_client,omitzero"`
	// JoinedLate is true if the connection's start was not seen.
	JoinedLate bool `json:"joined_late,omitzero"`
	// ClosedBy is empty if the end was not seen.
	ClosedBy   Party      `json:"closed_by,omitzero"`
	Reset      Opt[bool]  `json:"reset,omitzero"`
	Unanswered Opt[int64] `json:"unanswered,omitzero"`
	// IdleMillis is the silence before the first unanswered request, or else
	// before the end.
	IdleMillis Opt[float64] `json:"idle_ms,omitzero"`
	// Lossy is true if a gap may have hidden responses.
	Lossy        bool      `json:"lossy,omitzero"`
	TLSVersion   string    `json:"tls_version,omitzero"`
	SNI          string    `json:"sni,omitzero"`
	Decrypted    Opt[bool] `json:"decrypted,omitzero"`
	ClientSpeaks Speaks    `json:"client_speaks,omitzero"`
	BrokerSpeaks Speaks    `json:"broker_speaks,omitzero"`
	Mechanism    string    `json:"mechanism,omitzero"`
	// DelegationToken is true for a login with a token, which acts as its owner.
	// Principal then holds the token's id.
	DelegationToken bool `json:"delegation_token,omitzero"`
	// Encrypted is true for a TLS connection that was not decrypted.
	Encrypted bool `json:"encrypted,omitzero"`
	// Alert is the name of a TLS alert, such as unknown_ca.
	Alert string `json:"alert,omitzero"`
	// From is the side that sent the alert, the segments or the zero window.
	From Party `json:"from,omitzero"`
	// Trouble says what a network event is about.
	Trouble Trouble `json:"trouble,omitzero"`
}

// Negotiation describes an ApiVersions handshake.
type Negotiation struct {
	Software         string     `json:"software,omitzero"`
	SoftwareVersion  string     `json:"software_version,omitzero"`
	RequestedVersion Opt[int16] `json:"requested_version,omitzero"`
	Downgraded       Opt[bool]  `json:"downgraded,omitzero"`
	// BrokerRelease is a guess from the versions.
	BrokerRelease string `json:"broker_release,omitzero"`
	// APIs gives each API's lowest and highest version, the first time for
	// each broker and when they change.
	APIs Lists `json:"apis,omitzero"`
}

// Cluster describes brokers, partitions and who leads them.
type Cluster struct {
	// Address is the host:port that a broker advertises.
	Address         string `json:"address,omitzero"`
	PreviousAddress string `json:"previous_address,omitzero"`
	// PreviousClusterID is the cluster that used to answer at an address.
	PreviousClusterID string `json:"previous_cluster_id,omitzero"`
	Rack              string `json:"rack,omitzero"`
	Change            Change `json:"change,omitzero"`
	State             State  `json:"state,omitzero"`
	// A Leader of -1 means that there is none.
	PreviousLeader      Opt[int32] `json:"previous_leader,omitzero"`
	Leader              Opt[int32] `json:"leader,omitzero"`
	LeaderEpoch         Opt[int32] `json:"leader_epoch,omitzero"`
	Replicas            []int32    `json:"replicas,omitzero"`
	AddingReplicas      []int32    `json:"adding_replicas,omitzero"`
	RemovingReplicas    []int32    `json:"removing_replicas,omitzero"`
	PreviousISR         []int32    `json:"previous_isr,omitzero"`
	ISR                 []int32    `json:"isr,omitzero"`
	PreferredReplica    Opt[int32] `json:"preferred_replica,omitzero"`
	PreviousController  Opt[int32] `json:"previous_controller,omitzero"`
	Controller          Opt[int32] `json:"controller,omitzero"`
	ControllerEpoch     Opt[int32] `json:"controller_epoch,omitzero"`
	Candidate           Opt[int32] `json:"candidate,omitzero"`
	PreVote             bool       `json:"pre_vote,omitzero"`
	PreviousCoordinator Opt[int32] `json:"previous_coordinator,omitzero"`
	Coordinator         Opt[int32] `json:"coordinator,omitzero"`
}

// Membership describes a group.
type Membership struct {
	GroupType  GroupType  `json:"group_type,omitzero"`
	Generation Opt[int32] `json:"generation,omitzero"`
	// Protocol is a classic group's assignor, or else the GroupType.
	Protocol       string       `json:"protocol,omitzero"`
	DurationMillis Opt[float64] `json:"duration_ms,omitzero"`
	Reasons        []string     `json:"reasons,omitzero"`
	Members        []Member     `json:"members,omitzero"`
	// Complete is true if Members holds the whole group, with every assignment.
	Complete bool `json:"complete,omitzero"`
	// ProtocolType is what a classic group is for, such as consumer or connect.
	ProtocolType string `json:"protocol_type,omitzero"`
	// Protocols are the assignors that a joining member offers.
	Protocols              []string   `json:"protocols,omitzero"`
	SessionTimeoutMillis   Opt[int32] `json:"session_timeout_ms,omitzero"`
	RebalanceTimeoutMillis Opt[int32] `json:"rebalance_timeout_ms,omitzero"`
	// Offset is a committed offset, or a record's.
	Offset Opt[int64] `json:"offset,omitzero"`
}

// Member is one member of a group.
type Member struct {
	MemberID     string   `json:"member_id"`
	ClientID     string   `json:"client_id,omitzero"`
	InstanceID   string   `json:"instance_id,omitzero"`
	Host         string   `json:"host,omitzero"`
	Subscription []string `json:"subscription,omitzero"`
	// Assignment gives partitions by topic, or by subtopology in a streams
	// group. It is nil when it was not seen.
	Assignment Lists `json:"assignment,omitzero"`
}

// Action describes something that a client, or the proxy, set out to do.
type Action struct {
	ActionName AdminAction `json:"action,omitzero"`
	Arguments  Body        `json:"arguments,omitzero"`
	OK         Opt[bool]   `json:"ok,omitzero"`
	Result     Result      `json:"result,omitzero"`
	// Fault is the kind of an injected fault, and Spec its flag as written.
	Fault FaultKind `json:"fault,omitzero"`
	Spec  string    `json:"spec,omitzero"`
}

// Payload describes a record.
type Payload struct {
	Direction Direction `json:"direction,omitzero"`
	// Timestamp is in Unix milliseconds. LogAppendTime is true if the broker set it.
	Timestamp     Opt[int64] `json:"timestamp,omitzero"`
	LogAppendTime bool       `json:"log_append_time,omitzero"`
	// Key and Value are unknown when null. Their encoding is base64 unless
	// they are UTF-8.
	Key           Opt[string] `json:"key,omitzero"`
	KeyEncoding   Encoding    `json:"key_encoding,omitzero"`
	KeySchemaID   Opt[int32]  `json:"key_schema_id,omitzero"`
	Value         Opt[string] `json:"value,omitzero"`
	ValueEncoding Encoding    `json:"value_encoding,omitzero"`
	SchemaID      Opt[int32]  `json:"schema_id,omitzero"`
	Headers       []Header    `json:"headers,omitzero"`
	// DecodedKey and DecodedValue are any JSON value, as read with their schemas.
	DecodedKey   Body `json:"decoded_key,omitzero"`
	DecodedValue Body `json:"decoded_value,omitzero"`
	// Size counts the bytes of the key and the value.
	Size          Opt[int64] `json:"size,omitzero"`
	Magic         Opt[int16] `json:"magic,omitzero"`
	Codec         Codec      `json:"codec,omitzero"`
	ProducerID    Opt[int64] `json:"producer_id,omitzero"`
	ProducerEpoch Opt[int16] `json:"producer_epoch,omitzero"`
	Sequence      Opt[int32] `json:"sequence,omitzero"`
	Transactional bool       `json:"transactional,omitzero"`
	// Control names a control record, such as commit or abort.
	Control Control `json:"control,omitzero"`
	// Aborted and BeforeFetchOffset mark what a consumer is sent, and skips.
	Aborted           bool `json:"aborted,omitzero"`
	BeforeFetchOffset bool `json:"before_fetch_offset,omitzero"`
	// Steps are a trace's, in the order of time.
	Steps []Step `json:"steps,omitzero"`
}

// Step is one thing that happened to a record.
type Step struct {
	Kind StepKind  `json:"step"`
	Time time.Time `json:"ts,omitzero"`
	// ElapsedMillis counts from the first step. AfterMillis counts from the send
	// that an answer is to, or from the fetch that a commit follows.
	ElapsedMillis Opt[float64] `json:"elapsed_ms,omitzero"`
	AfterMillis   Opt[float64] `json:"after_ms,omitzero"`
	Origin
	Group  string     `json:"group,omitzero"`
	Offset Opt[int64] `json:"offset,omitzero"`
	Acks   Opt[int16] `json:"acks,omitzero"`
	Error  string     `json:"error,omitzero"`
	// Duplicate is true for a step of a second copy, which a retry stored.
	Duplicate bool `json:"duplicate,omitzero"`
	// Aborted is true for a fetch whose consumer is told to drop the record.
	Aborted bool `json:"aborted,omitzero"`
	// Count and Last are set when the step stands for several alike.
	Count int64     `json:"count,omitzero"`
	Last  time.Time `json:"last,omitzero"`
}

// Header is one of a record's headers.
type Header struct {
	Key           string      `json:"key"`
	Value         Opt[string] `json:"value,omitzero"`
	ValueEncoding Encoding    `json:"value_encoding,omitzero"`
}

// Diagnosis describes a finding or an impact.
type Diagnosis struct {
	ImpactID     string       `json:"impact_id,omitzero"`
	FindingID    string       `json:"finding_id,omitzero"`
	FindingKind  FindingKind  `json:"kind,omitzero"`
	Confidence   Confidence   `json:"confidence,omitzero"`
	Status       Status       `json:"status,omitzero"`
	Advice       string       `json:"advice,omitzero"`
	First        time.Time    `json:"first,omitzero"`
	Last         time.Time    `json:"last,omitzero"`
	ImpactMillis Opt[float64] `json:"impact_ms,omitzero"`
	Evidence     []uint64     `json:"evidence,omitzero"`
	CausedBy     string       `json:"caused_by,omitzero"`
	// ReplacedBy withdraws a finding. It is the id of one that explains the same harm better.
	ReplacedBy string `json:"replaced_by,omitzero"`
	// Hurt names the clients and groups of a finding's impacts.
	Hurt []string `json:"hurt,omitzero"`
	// Taps is set in a report, on a finding or an impact that several taps saw.
	Taps []string `json:"taps,omitzero"`
}

// ZooKeeper describes what comes from traffic with ZooKeeper.
type ZooKeeper struct {
	Source Source `json:"source,omitzero"`
	// Server is the ip:port of ZooKeeper's side.
	Server string `json:"server,omitzero"`
	// SessionID is in hex, as in ZooKeeper's logs. Owner says whose session it is.
	SessionID string `json:"session_id,omitzero"`
	Owner     string `json:"owner,omitzero"`
	Role      Role   `json:"role,omitzero"`
	// Op is ZooKeeper's name for the operation, or a four-letter word.
	Op   string     `json:"op,omitzero"`
	Path string     `json:"path,omitzero"`
	Xid  Opt[int32] `json:"xid,omitzero"`
	Zxid Opt[int64] `json:"zxid,omitzero"`
	// Parts are those of a multi.
	Parts []Part `json:"parts,omitzero"`
	// Trigger is what made a watch fire, such as NodeDeleted.
	Trigger string `json:"trigger,omitzero"`
	// SilenceMillis is the longest time in which a session sent nothing.
	SilenceMillis Opt[float64] `json:"silence_ms,omitzero"`
	// Watch is true for a read that sets one.
	Watch bool `json:"watch,omitzero"`
	// Estimated is true if a session's timeout was not seen to be granted.
	Estimated bool `json:"estimated,omitzero"`
}

// Part is one operation of a multi.
type Part struct {
	Op    string `json:"op"`
	Path  string `json:"path"`
	Error string `json:"error,omitzero"`
}
