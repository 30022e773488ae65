// Package report sums up events as tables, and writes them as text, JSON or a
// page. Its memory does not grow with the length of the input.
package report

import (
	"time"

	"kafkatap/decode/event"
)

// Source says where a report's events come from.
type Source string

// The sources.
const (
	Traffic Source = "traffic"
	// Cluster is kafkatap's own questions to a cluster.
	Cluster Source = "cluster"
	Saved   Source = "saved_events"
)

// Report is the document that `report -o json` writes. What is not known is
// left out. It shares nothing that changes with its Collector.
type Report struct {
	Summary Summary `json:"summary"`
	// Impacts say who was hurt: first those who still are, then the longest.
	Impacts []*event.Event `json:"impacts"`
	// Findings are in reading order: the gravest first, each followed by its
	// consequences.
	Findings     []*event.Event `json:"findings"`
	Brokers      []*Broker      `json:"brokers"`
	Topics       []*Topic       `json:"topics"`
	Groups       []*Group       `json:"groups"`
	Transactions []*Transaction `json:"transactions"`
	Sessions     []*Session     `json:"zookeeper_sessions,omitzero"`
	Clients      []*Client      `json:"clients"`
	APIs         []*API         `json:"apis"`
	Timeline     Timeline       `json:"timeline"`
	Events       []NotableEvent `json:"events"`
	// Baseline is nil unless the report was compared with another.
	Baseline *Baseline `json:"baseline,omitzero"`
}

// Baseline describes an earlier input, and what has changed since.
type Baseline struct {
	Inputs         []string  `json:"inputs,omitzero"`
	First          time.Time `json:"first,omitzero"`
	DurationMillis float64   `json:"duration_ms"`
	// Notes say what could not be compared.
	Notes []string `json:"notes,omitzero"`
	// Changes has the largest first.
	Changes []Change `json:"changes"`
}

// Change is one difference from the baseline. All but Kind and Factor are words for people.
type Change struct {
	Kind    string `json:"kind"`
	Subject string `json:"subject"`
	What    string `json:"what"`
	Before  string `json:"before"`
	After   string `json:"after"`
	// Factor is a measure's new value over its old one, if neither is zero.
	Factor float64 `json:"factor,omitzero"`
	// Msg is a finding's.
	Msg string `json:"msg,omitzero"`
}

// Summary describes the input.
type Summary struct {
	Source Source `json:"source"`
	// Inputs and Packets are for the caller to fill in: no event holds them.
	Inputs         []string  `json:"inputs,omitzero"`
	Packets        int64     `json:"packets"`
	Exchanges      int64     `json:"exchanges"`
	Connections    int64     `json:"connections"`
	Events         int64     `json:"events"`
	First          time.Time `json:"first,omitzero"`
	Last           time.Time `json:"last,omitzero"`
	DurationMillis float64   `json:"duration_ms"`
	Moved
	// ZooKeeperExchanges are not among Exchanges.
	ZooKeeperExchanges int64    `json:"zookeeper_exchanges,omitzero"`
	Gaps               int64    `json:"gaps"`
	GapBytes           int64    `json:"gap_bytes"`
	Undecoded          int64    `json:"undecoded"`
	Encrypted          int64    `json:"encrypted_connections"`
	Clusters           []string `json:"clusters,omitzero"`
	Taps               []string `json:"taps,omitzero"`
	// Notes say what the report cannot show, and why.
	Notes []string `json:"notes,omitzero"`
	// Scope is the subject and the period that the report was narrowed to.
	Scope   string  `json:"scope,omitzero"`
	Checked Checked `json:"checked"`
}

// Checked says what an empty list of impacts or findings is worth.
type Checked struct {
	// Writers and Readers count the clients that moved records, and did not end
	// in failure. DurationMillis reaches from their first progress to their last.
	Writers        int   `json:"writers"`
	Readers        int   `json:"readers"`
	DurationMillis int64 `json:"duration_ms"`
	// IdleReaders were answered, but never with records.
	IdleReaders int `json:"idle_readers"`
	// Verdict stands in for the impacts when there are none, and NoFindings for
	// the findings.
	Verdict    string `json:"verdict,omitzero"`
	NoFindings string `json:"no_findings,omitzero"`
	// BlindSpots say where harm could not have been seen.
	BlindSpots []string `json:"blind_spots,omitzero"`
}

// Moved counts the records that clients wrote and read. Refused writes and
// replication are not among them.
type Moved struct {
	RecordsWritten int64 `json:"records_written"`
	BytesWritten   int64 `json:"bytes_written"`
	BatchesWritten int64 `json:"batches_written"`
	RecordsRead    int64 `json:"records_read"`
	BytesRead      int64 `json:"bytes_read"`
}

// Broker is one broker, or an address whose broker is not known.
type Broker struct {
	ClusterID string           `json:"cluster_id,omitzero"`
	BrokerID  event.Opt[int32] `json:"broker_id,omitzero"`
	// Address is the one that it advertises, or else one that it was reached at.
	Address        string   `json:"address,omitzero"`
	OtherAddresses []string `json:"other_addresses,omitzero"`
	Rack           string   `json:"rack,omitzero"`
	Release        string   `json:"broker_release,omitzero"`
	// State is answering, unreachable, gone, fenced or shutting_down.
	State             string `json:"state,omitzero"`
	Controller        bool   `json:"is_controller,omitzero"`
	Leads             int    `json:"leader_count"`
	Holds             int    `json:"replica_count"`
	FailedConnections int64  `json:"failed_connections"`
	Calls
	Encrypted *Encrypted `json:"encrypted,omitzero"`

	// latency leaves out the APIs that wait on purpose.
	latency          histogram
	answered, failed int64
}

// Encrypted sums up a broker's TLS connections that were not decrypted.
type Encrypted struct {
	Connections int64 `json:"connections"`
	Resets      int64 `json:"resets"`
	// A turn is what a client sent, and what came back before it sent again.
	Turns         int64    `json:"turns"`
	RequestBytes  int64    `json:"request_bytes"`
	ResponseBytes int64    `json:"response_bytes"`
	Latency       *Latency `json:"latency,omitzero"`
}

// Calls sums up exchanges.
type Calls struct {
	Count int64 `json:"count"`
	// Errors counts the responses with an error code. Those whose errors are all
	// the protocol's normal course are RoutineErrors instead.
	Errors        int64    `json:"errors"`
	RoutineErrors int64    `json:"routine_errors,omitzero"`
	Unanswered    int64    `json:"unanswered"`
	RequestBytes  int64    `json:"request_bytes"`
	ResponseBytes int64    `json:"response_bytes"`
	Latency       *Latency `json:"latency,omitzero"`
}

// Latency gives percentiles, which are within 3.2% of the true ones.
type Latency struct {
	P50 float64 `json:"p50_ms"`
	P90 float64 `json:"p90_ms"`
	P99 float64 `json:"p99_ms"`
	Max float64 `json:"max_ms"`
}

// Topic is one topic. One that was deleted and made again is two.
type Topic struct {
	ClusterID string `json:"cluster_id,omitzero"`
	Topic     string `json:"topic,omitzero"`
	TopicID   string `json:"topic_id,omitzero"`
	Deleted   bool   `json:"deleted,omitzero"`
	// Idle is true if the traffic shows no use of it, and nothing wrong with it.
	Idle bool `json:"idle,omitzero"`
	Moved
	// Writers and Readers are client ids.
	Writers    []string    `json:"writers,omitzero"`
	Readers    []string    `json:"readers,omitzero"`
	Partitions []Partition `json:"partitions"`

	use lastUse
}

// Partition is a partition as it was last seen.
type Partition struct {
	Partition        int32            `json:"partition"`
	Leader           event.Opt[int32] `json:"leader,omitzero"`
	LeaderEpoch      event.Opt[int32] `json:"leader_epoch,omitzero"`
	Replicas         []int32          `json:"replicas,omitzero"`
	ISR              []int32          `json:"isr,omitzero"`
	AddingReplicas   []int32          `json:"adding_replicas,omitzero"`
	RemovingReplicas []int32          `json:"removing_replicas,omitzero"`
	HighWatermark    event.Opt[int64] `json:"high_watermark,omitzero"`
	// LastStableOffset is set when an open transaction keeps it below the high watermark.
	LastStableOffset event.Opt[int64] `json:"last_stable_offset,omitzero"`
	// State is offline, reassigning or under_replicated, or empty.
	State          string `json:"state,omitzero"`
	LeaderChanges  int64  `json:"leader_changes,omitzero"`
	RecordsWritten int64  `json:"records_written,omitzero"`
	RecordsRead    int64  `json:"records_read,omitzero"`
}

// Group is a group as it was last seen.
type Group struct {
	ClusterID   string           `json:"cluster_id,omitzero"`
	Group       string           `json:"group"`
	GroupType   string           `json:"group_type,omitzero"`
	Protocol    string           `json:"protocol,omitzero"`
	State       string           `json:"state,omitzero"`
	Generation  event.Opt[int32] `json:"generation,omitzero"`
	Coordinator event.Opt[int32] `json:"coordinator,omitzero"`
	Rebalances  int64            `json:"rebalances"`
	Lag         event.Opt[int64] `json:"lag,omitzero"`
	// WriteToRead is nil unless both the write and the fetch of a record were seen.
	WriteToRead *WriteToRead `json:"write_to_read,omitzero"`
	// Members are those of the last generation.
	Members []Member `json:"members"`
	// FormerMembers left before it.
	FormerMembers []FormerMember `json:"former_members,omitzero"`
	Offsets       []Offset       `json:"offsets"`
	Lanes         []*Lane        `json:"lanes,omitzero"`
	Rounds        []Round        `json:"rounds,omitzero"`
}

// WriteToRead is the time from a record's first send to its first delivery to a group.
type WriteToRead struct {
	Records int64 `json:"records"`
	Latency
}

// Member is one member of a group.
type Member struct {
	event.Member
	Left bool `json:"left,omitzero"`
}

// Offset is a partition that a group has committed for, or is assigned.
type Offset struct {
	Topic            string           `json:"topic,omitzero"`
	TopicID          string           `json:"topic_id,omitzero"`
	Partition        int32            `json:"partition"`
	Committed        event.Opt[int64] `json:"committed,omitzero"`
	HighWatermark    event.Opt[int64] `json:"high_watermark,omitzero"`
	LastStableOffset event.Opt[int64] `json:"last_stable_offset,omitzero"`
	Lag              event.Opt[int64] `json:"lag,omitzero"`
	// Owners are client ids. Only a share group has several.
	Owners []string `json:"owners,omitzero"`
}

// Lane is one client's time in a group, across its member ids.
type Lane struct {
	Name  string `json:"name"`
	Spans []Span `json:"spans"`
}

// Span is a member's stay in one generation.
type Span struct {
	First      time.Time        `json:"first"`
	Last       time.Time        `json:"last"`
	Generation event.Opt[int32] `json:"generation,omitzero"`
	// Owns is its assignment in words, or empty if that was not seen.
	Owns   string `json:"owns,omitzero"`
	Left   bool   `json:"left,omitzero"`
	Reason string `json:"reason,omitzero"`
}

// Round is one rebalance.
type Round struct {
	First      time.Time        `json:"first"`
	Last       time.Time        `json:"last"`
	Generation event.Opt[int32] `json:"generation,omitzero"`
	Reasons    []string         `json:"reasons,omitzero"`
}

// Transaction is a transactional producer as it was last seen.
type Transaction struct {
	ClusterID string `json:"cluster_id,omitzero"`
	// TransactionalID is empty if only a partition's leader told of the producer.
	TransactionalID string           `json:"transactional_id,omitzero"`
	ProducerID      event.Opt[int64] `json:"producer_id,omitzero"`
	ClientID        string           `json:"client_id,omitzero"`
	// State is open, idle or fenced, or else a coordinator's word in lower case.
	State string `json:"state,omitzero"`
	// OpenSince, OpenMillis and Partitions are those of a transaction that has
	// not been committed or aborted by its producer.
	OpenSince     time.Time              `json:"open_since,omitzero"`
	OpenMillis    event.Opt[int64]       `json:"open_ms,omitzero"`
	Partitions    []TransactionPartition `json:"partitions,omitzero"`
	TimeoutMillis event.Opt[int64]       `json:"timeout_ms,omitzero"`
	Commits       int64                  `json:"commits"`
	Aborts        int64                  `json:"aborts"`
}

// TransactionPartition is a partition that an open transaction has written to.
type TransactionPartition struct {
	Topic     string `json:"topic"`
	Partition int32  `json:"partition"`
	// FirstOffset is where readers of committed records have to stop.
	FirstOffset event.Opt[int64] `json:"first_offset,omitzero"`
}

// Client is the connections from one host with one client id.
type Client struct {
	Tap         string   `json:"tap,omitzero"`
	ClientID    string   `json:"client_id,omitzero"`
	Host        string   `json:"host,omitzero"`
	Software    string   `json:"software,omitzero"`
	Version     string   `json:"software_version,omitzero"`
	Principal   string   `json:"principal,omitzero"`
	Connections int64    `json:"connections"`
	Writes      []string `json:"writes,omitzero"`
	Reads       []string `json:"reads,omitzero"`
	// Settings has the values that its requests showed, and APIVersions the highest that it used.
	Settings    map[string][]string `json:"settings,omitzero"`
	APIVersions map[string]int16    `json:"api_versions,omitzero"`
	Calls
	Moved

	attempts
}

// API sums up the exchanges of one API.
type API struct {
	API    string `json:"api"`
	APIKey int16  `json:"api_key"`
	// Waits is true if brokers hold this request on purpose.
	Waits bool `json:"waits,omitzero"`
	Calls
	ErrorCounts map[string]int64 `json:"error_counts,omitzero"`
	Brokers     []*APIAtBroker   `json:"brokers"`

	latency histogram
}

// APIAtBroker is one broker's share of an API.
type APIAtBroker struct {
	ClusterID string           `json:"cluster_id,omitzero"`
	BrokerID  event.Opt[int32] `json:"broker_id,omitzero"`
	Address   string           `json:"address,omitzero"`
	Calls

	latency histogram
}

// Timeline divides the input into equal intervals.
type Timeline struct {
	First          time.Time  `json:"first,omitzero"`
	IntervalMillis int64      `json:"interval_ms"`
	Intervals      []Interval `json:"intervals"`
}

// Interval is what happened in one step of a Timeline.
type Interval struct {
	Exchanges    int64 `json:"exchanges,omitzero"`
	BytesWritten int64 `json:"bytes_written,omitzero"`
	BytesRead    int64 `json:"bytes_read,omitzero"`
	// Problems counts the events at warn or above, findings apart.
	Problems int64 `json:"problems,omitzero"`
	// Timed counts the exchanges that the latencies are of: the answered ones,
	// without the APIs that wait on purpose.
	Timed      int64   `json:"timed,omitzero"`
	MeanMillis float64 `json:"mean_ms,omitzero"`
	MaxMillis  float64 `json:"max_ms,omitzero"`

	totalMillis float64
}

// NotableEvent is an event above debug, in short.
type NotableEvent struct {
	Time  time.Time   `json:"ts"`
	Level event.Level `json:"level"`
	Kind  event.Kind  `json:"event"`
	Msg   string      `json:"msg"`
	Tap   string      `json:"tap,omitzero"`

	weight weightInStory
}
