package event

// Source says whose traffic an event comes from. It is empty for Kafka's own.
type Source string

// SourceZooKeeper is traffic with ZooKeeper.
const SourceZooKeeper Source = "zookeeper"

// Role is what the owner of a ZooKeeper session is to Kafka.
type Role string

// The roles. RoleClient is any other user of Kafka's znodes, such as a tool.
const (
	RoleBroker   Role = "broker"
	RoleConsumer Role = "consumer"
	RoleClient   Role = "client"
)

// The protocols of a ZooKeeperConnection. The last two are spoken between servers.
const (
	SpeaksZooKeeper         Speaks = "zookeeper"
	SpeaksZooKeeperQuorum   Speaks = "zookeeper_quorum"
	SpeaksZooKeeperElection Speaks = "zookeeper_election"
)

// What a ZooKeeperSession event says of its session.
const (
	StateOpened State = "opened"
	// StateMoved is a session that goes on in a new connection.
	StateMoved        State = "moved"
	StateDisconnected State = "disconnected"
	StateClosed       State = "closed"
	StateExpired      State = "expired"
	// StateRefused is a client that came back to a session which had expired.
	StateRefused State = "refused"
	// StateActive changes nothing. It brings what has been learnt of the session.
	StateActive State = "active"
)

// GroupZooKeeper is a group that its members keep in ZooKeeper.
const GroupZooKeeper GroupType = "zookeeper"

// ReasonSessionExpired is the Reason of a broker or a member that went with its session.
const ReasonSessionExpired = "its ZooKeeper session expired"
