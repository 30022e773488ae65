package zookeeper

import (
	"cmp"
	"encoding/json"
	"net"
	"slices"
	"strconv"
	"strings"

	"kafkatap/internal/kafka/schema"
)

// This file reads what Kafka writes into its znodes. Each function reports false
// for data of another form, which is then not Kafka's.

// Holds reports whether data is what Kafka would keep in the znode.
func (n Node) Holds(data []byte) (ok bool) {
	switch n.Role {
	case NotKafka:
	case Registration:
		_, ok = ReadBroker(data)
	case Assignment:
		_, ok = ReadTopic(data)
	case PartitionState:
		_, ok = ReadState(data)
	case Controller, ProducerIDBlock:
		_, ok = ReadBrokerID(n.Role, data)
	case ControllerEpoch, Offset:
		_, ok = ReadNumber(data)
	case Config:
		_, ok = ReadConfig(data)
	case ClusterID:
		ok = hasOnly(data, "version", "id")
	case Member:
		_, ok = ReadSubscription(data)
	case Owner:
		_, ok = ReadOwner(n.Group, data)
	default:
		ok = n.isNotice(data) || hasOnly(data, "version", "partitions", "entity_path", "entity_type", "entity_name", "acls", "broker", "event",
			"features", "status", "resourceType", "name", "patternType",
			"kraft_controller_id", "kraft_controller_epoch", "kraft_metadata_offset", "kraft_metadata_epoch")
	}
	return ok
}

// isNotice is true for the change notice of Kafka 0.8, which is a topic's name in quotes.
func (n Node) isNotice(data []byte) bool {
	return strings.HasPrefix(n.Name, "config_change_") && json.Unmarshal(data, new(string)) == nil
}

// hasOnly is true for a JSON object with a version, and no other keys than these.
func hasOnly(data []byte, keys ...string) bool {
	var members map[string]json.RawMessage
	if json.Unmarshal(data, &members) != nil || members["version"] == nil {
		return false
	}
	for key := range members {
		if !slices.Contains(keys, key) {
			return false
		}
	}
	return true
}

// Endpoint is where a broker listens.
type Endpoint struct {
	Host string
	Port int32
}

// Broker is a broker's registration.
type Broker struct {
	Endpoints []Endpoint
	Rack      string
}

// ReadBroker reads /brokers/ids/ID.
func ReadBroker(data []byte) (b Broker, ok bool) {
	var saved struct {
		Host, Rack string
		Port       int32
		Endpoints  []string
	}
	if json.Unmarshal(data, &saved) != nil {
		return b, false
	}
	b.Rack = saved.Rack
	for _, listener := range saved.Endpoints {
		_, address, _ := strings.Cut(listener, "://")
		host, digits, _ := net.SplitHostPort(address)
		port, err := strconv.ParseUint(digits, 10, 16)
		if err == nil {
			b.Endpoints = append(b.Endpoints, Endpoint{host, int32(port)})
		}
	}
	if b.Endpoints == nil && saved.Host != "" && saved.Port > 0 {
		b.Endpoints = []Endpoint{{saved.Host, saved.Port}}
	}
	return b, b.Endpoints != nil
}

// Topic is a topic's assignment. The maps give brokers by partition.
type Topic struct {
	ID       string            `json:"topic_id"`
	Replicas map[int32][]int32 `json:"partitions"`
	Adding   map[int32][]int32 `json:"adding_replicas"`
	Removing map[int32][]int32 `json:"removing_replicas"`
}

// ReadTopic reads /brokers/topics/TOPIC.
func ReadTopic(data []byte) (t Topic, ok bool) {
	err := json.Unmarshal(data, &t)
	return t, err == nil && t.Replicas != nil
}

// State is who leads a partition.
type State struct {
	Leader      int32   `json:"leader"`
	LeaderEpoch int32   `json:"leader_epoch"`
	ISR         []int32 `json:"isr"`
}

// ReadState reads a partition's state.
func ReadState(data []byte) (s State, ok bool) {
	err := json.Unmarshal(data, &s)
	return s, err == nil && s.ISR != nil
}

// ReadBrokerID reads who wrote /controller or /latest_producer_id_block.
func ReadBrokerID(role Role, data []byte) (id int32, ok bool) {
	var saved struct {
		Controller *int32 `json:"brokerid"`
		Writer     *int32 `json:"broker"`
	}
	err := json.Unmarshal(data, &saved)
	found := saved.Writer
	if role == Controller {
		found = saved.Controller
	}
	if err != nil || found == nil {
		return -1, false
	}
	return *found, *found >= 0
}

// ReadNumber reads an offset, or the controller's epoch.
func ReadNumber(data []byte) (n int64, ok bool) {
	n, err := strconv.ParseInt(string(data), 10, 64)
	return n, err == nil
}

// ReadClusterID reads /cluster/id.
func ReadClusterID(data []byte) (id string, ok bool) {
	var saved struct{ ID string }
	err := json.Unmarshal(data, &saved)
	return saved.ID, err == nil && saved.ID != "" && hasOnly(data, "version", "id")
}

// ReadSubscription reads the topics, or patterns, of a group's member.
func ReadSubscription(data []byte) (topics []string, ok bool) {
	var saved struct{ Subscription map[string]int32 }
	err := json.Unmarshal(data, &saved)
	for topic := range saved.Subscription {
		topics = append(topics, topic)
	}
	slices.Sort(topics)
	return topics, err == nil && saved.Subscription != nil
}

// ReadOwner reads the member that owns a partition. Java's consumer writes its id
// and the number of a thread. Other libraries write only the id.
func ReadOwner(group string, data []byte) (member string, ok bool) {
	const longest = 512
	if len(data) == 0 || len(data) > longest || !schema.IsText(data) {
		return "", false
	}
	member = string(data)
	dash := strings.LastIndexByte(member, '-')
	_, isNumber := ReadNumber(data[dash+1:])
	if dash > 0 && isNumber && strings.HasPrefix(member, group+"_") {
		return member[:dash], true
	}
	return member, true
}

// Move is one partition of a reassignment or of a preferred election.
type Move struct {
	Topic     string
	Partition int32
	Replicas  []int32
}

// ReadMoves reads those two znodes, in the order of topic and partition.
func ReadMoves(data []byte) (moves []Move, ok bool) {
	var saved struct{ Partitions []Move }
	err := json.Unmarshal(data, &saved)
	slices.SortStableFunc(saved.Partitions, func(a, b Move) int {
		return cmp.Or(cmp.Compare(a.Topic, b.Topic), cmp.Compare(a.Partition, b.Partition))
	})
	return saved.Partitions, err == nil && saved.Partitions != nil
}

// ReadConfig reads the settings under /config. Ask IsHarmless before showing one.
func ReadConfig(data []byte) (settings map[string]string, ok bool) {
	var saved struct{ Config map[string]string }
	err := json.Unmarshal(data, &saved)
	return saved.Config, err == nil && saved.Config != nil && hasOnly(data, "version", "config")
}
