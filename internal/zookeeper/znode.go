package zookeeper

import (
	"slices"
	"strconv"
	"strings"
)

// Role says what Kafka keeps in a znode.
type Role uint8

// The roles. Each comment has the path below the chroot.
const (
	// NotKafka is any other znode.
	NotKafka         Role = iota
	BrokerList            // /brokers/ids
	Registration          // /brokers/ids/ID
	TopicList             // /brokers/topics
	Assignment            // /brokers/topics/TOPIC
	PartitionState        // /brokers/topics/TOPIC/partitions/N/state
	Controller            // /controller
	ControllerEpoch       // /controller_epoch
	ClusterID             // /cluster/id
	ProducerIDBlock       // /latest_producer_id_block
	Reassignment          // /admin/reassign_partitions
	PreferredLeaders      // /admin/preferred_replica_election
	Deletion              // /admin/delete_topics/TOPIC
	Config                // /config/TYPE/NAME
	MemberList            // /consumers/GROUP/ids
	Member                // /consumers/GROUP/ids/MEMBER
	Owner                 // /consumers/GROUP/owners/TOPIC/N
	Offset                // /consumers/GROUP/offsets/TOPIC/N
	// BrokersOnly is what tools have no use for, such as the notices between brokers.
	BrokersOnly
	// Other is Kafka's too, and tells nothing that is followed.
	Other
)

// Node is a path as Kafka understands it.
type Node struct {
	Role Role
	// Chroot is what comes before Kafka's own part, such as /kafka.
	Chroot       string
	Topic, Group string
	// Name is a member's id, or a config's type and name, such as users/alice.
	Name string
	// Number is a broker's id or a partition, or else -1.
	Number int32
}

var entityTypes = []string{"topics", "brokers", "users", "clients", "ips", "client-metrics"}

// pattern has a capital word for each part of a path that varies.
type pattern struct {
	role  Role
	parts []string
}

var patterns = compile(map[Role]string{
	BrokerList: "brokers/ids", Registration: "brokers/ids/N", TopicList: "brokers/topics", Assignment: "brokers/topics/TOPIC",
	PartitionState: "brokers/topics/TOPIC/partitions/N/state", Controller: "controller", ControllerEpoch: "controller_epoch",
	ClusterID: "cluster/id", ProducerIDBlock: "latest_producer_id_block", Reassignment: "admin/reassign_partitions",
	PreferredLeaders: "admin/preferred_replica_election", Deletion: "admin/delete_topics/TOPIC",
	Config:     "config/TYPE/NAME config/TYPE/NAME/TYPE/NAME",
	MemberList: "consumers/GROUP/ids", Member: "consumers/GROUP/ids/NAME",
	Owner: "consumers/GROUP/owners/TOPIC/N", Offset: "consumers/GROUP/offsets/TOPIC/N",
	BrokersOnly: `admin/delete_topics brokers/seqid isr_change_notification isr_change_notification/NAME log_dir_event_notification
		log_dir_event_notification/NAME`,
	Other: `brokers/topics/TOPIC/partitions brokers/topics/TOPIC/partitions/N config/changes config/changes/NAME
		config/TYPE consumers/GROUP/owners/TOPIC consumers/GROUP/offsets/TOPIC kafka-acl/NAME/NAME kafka-acl-changes/NAME
		kafka-acl-extended/NAME/NAME/NAME kafka-acl-extended-changes/NAME feature migration`,
})

// compile files the patterns under their first part.
func compile(byRole map[Role]string) map[string][]pattern {
	compiled := map[string][]pattern{}
	for role, list := range byRole {
		for one := range strings.FieldsSeq(list) {
			parts := strings.Split(one, "/")
			compiled[parts[0]] = append(compiled[parts[0]], pattern{role, parts})
		}
	}
	return compiled
}

// Locate says what a path means to Kafka. Nothing on the wire names the chroot,
// so it is the shortest start that leaves one of Kafka's paths.
func Locate(path string) Node {
	const longest = 4 << 10
	if !strings.HasPrefix(path, "/") || len(path) > longest {
		return Node{Number: -1}
	}
	parts := strings.Split(path[1:], "/")
	start := 0
	for i, part := range parts {
		for _, p := range patterns[part] {
			if node, ok := p.match(parts[i:]); ok {
				node.Chroot = path[:start]
				return node
			}
		}
		start += 1 + len(part)
	}
	return Node{Number: -1}
}

func (p pattern) match(parts []string) (node Node, ok bool) {
	if len(parts) != len(p.parts) {
		return node, false
	}
	node = Node{Role: p.role, Number: -1}
	for i, part := range parts {
		fits := part != ""
		switch want := p.parts[i]; want {
		case "TOPIC":
			node.Topic = part
		case "GROUP":
			node.Group = part
		case "NAME":
			node.Name = part
		case "TYPE":
			fits = slices.Contains(entityTypes, part)
		case "N":
			n, err := strconv.ParseUint(part, 10, 31)
			node.Number = int32(n)
			fits = err == nil
		default:
			fits = part == want
		}
		if !fits {
			return node, false
		}
	}
	if p.role == Config {
		node.Name = strings.Join(parts[1:], "/")
		if parts[1] == "topics" {
			node.Topic = parts[2]
		}
	}
	return node, true
}

// IsDistinctive is false for the paths that other applications may well have too.
func (n Node) IsDistinctive() bool {
	switch n.Role {
	case NotKafka, Controller, ClusterID, Config:
		return false
	case Other:
		return n.Topic != ""
	}
	return true
}
