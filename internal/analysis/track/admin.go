package track

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/twmb/franz-go/pkg/kmsg"

	"kafkatap/decode/event"
	"kafkatap/internal/kafka"
	"kafkatap/internal/kafka/redact"
	"kafkatap/internal/kafka/render"
	"kafkatap/internal/kafka/schema"
)

// adminAction describes an API that changes the cluster.
type adminAction struct {
	name string
	// lists are the request's arrays in which each item is one action. Without
	// any, the whole request is one.
	lists []string
}

var adminActions = map[kmsg.Key]adminAction{
	kmsg.CreateTopics:              {"create_topic", []string{"topics"}},
	kmsg.DeleteTopics:              {"delete_topic", []string{"topics", "topic_names"}},
	kmsg.CreatePartitions:          {"create_partitions", []string{"topics"}},
	kmsg.DeleteRecords:             {"delete_records", []string{"topics"}},
	kmsg.AlterConfigs:              {"alter_config", []string{"resources"}},
	kmsg.IncrementalAlterConfigs:   {"alter_config", []string{"resources"}},
	kmsg.AlterPartitionAssignments: {"reassign", []string{"topics"}},
	kmsg.ElectLeaders:              {"elect_leader", []string{"topics"}},
	kmsg.AlterReplicaLogDirs:       {"move_replicas", nil},
	kmsg.CreateACLs:                {"create_acl", []string{"creations"}},
	kmsg.DeleteACLs:                {"delete_acl", []string{"filters"}},
	kmsg.AlterClientQuotas:         {"alter_quota", []string{"entries"}},
	kmsg.AlterUserSCRAMCredentials: {"alter_scram_user", []string{"deletions", "upsertions"}},
	kmsg.CreateDelegationToken:     {"create_token", nil},
	kmsg.RenewDelegationToken:      {"renew_token", nil},
	kmsg.ExpireDelegationToken:     {"expire_token", nil},
	kmsg.DeleteGroups:              {"delete_group", []string{"groups"}},
	kmsg.OffsetDelete:              {"delete_offsets", nil},
	kmsg.AlterShareGroupOffsets:    {"alter_offsets", nil},
	kmsg.DeleteShareGroupOffsets:   {"delete_offsets", nil},
	kmsg.UpdateFeatures:            {"update_feature", []string{"feature_updates"}},
	kmsg.UnregisterBroker:          {"unregister_broker", nil},
	kmsg.UnregisterController:      {"unregister_controller", nil},
	kmsg.AddRaftVoter:              {"add_voter", nil},
	kmsg.RemoveRaftVoter:           {"remove_voter", nil},
}

func (t *Tracker) admin() {
	c := &t.call
	if c.pending {
		t.sendExchange()
	}
	action := adminActions[kmsg.Key(c.APIKey)]
	results := newResults(t)
	found := false
	for _, list := range action.lists {
		position := 0
		for item := range c.request.Get(list).All() {
			t.reportAction(action.name, item, results, position)
			found = true
			position = position + 1
		}
	}
	if !found {
		t.reportAction(action.name, c.request, results, -1)
	}
}

// results finds the outcome of each item of an admin request.
type results struct {
	// byName is for the responses that repeat each item's name, and byPosition
	// for those that only keep the order.
	byName     map[string]schema.Value
	byPosition []schema.Value
	// overall is the first problem at any depth, and failedWhole is true if it
	// is the response's own, which then stands for every item's.
	overall     *problem
	failedWhole bool
	dryRun      bool
	scrubber    redact.Scrubber
}

func newResults(t *Tracker) results {
	c := &t.call
	r := results{
		byName: map[string]schema.Value{}, failedWhole: c.response.Get("error_code").Int() != 0, dryRun: c.request.Get("validate_only").Int() != 0,
	}
	if c.hasError {
		r.scrubber = c.scrubber()
		r.overall = t.firstProblem(c.response, r.scrubber)
	}
	for member := range c.response.All() {
		for item := range member.All() {
			r.byName[t.resourceOf(item)] = item
			r.byPosition = append(r.byPosition, item)
		}
	}
	return r
}

func (t *Tracker) firstProblem(result schema.Value, scrubber redact.Scrubber) *problem {
	c := &t.call
	c.problems = c.problems[:0]
	t.search(result, event.Subject{}, scrubber)
	if len(c.problems) == 0 {
		return nil
	}
	return new(c.problems[0])
}

func (t *Tracker) reportAction(action string, item schema.Value, results results, position int) {
	c := &t.call
	resource := t.resourceOf(item)
	result, named := results.byName[resource]
	if isACL := strings.HasSuffix(action, "_acl"); position >= 0 && position < len(results.byPosition) && (isACL || !named) {
		result = results.byPosition[position]
	}
	failure := results.overall
	if failure != nil && position >= 0 && !results.failedWhole {
		failure = t.firstProblem(result, results.scrubber)
		// A topic is created even if its configs cannot be described back.
		if action == "create_topic" && result.Get("error_code").Int() == 0 {
			failure = nil
		}
	}
	ok := c.response.Exists() && failure == nil

	e := t.begin(event.Admin, event.Info)
	e.ActionName = event.AdminAction(action)
	e.Resource = resource
	e.Group = c.event.Group
	if results.dryRun {
		e.State = "validate_only"
	}
	switch {
	case action == "delete_group":
		e.Group = resource
	case action == "delete_topic" && item.Field.Kind == schema.String, action == "alter_config" && item.Get("resource_type").Int() == int64(kmsg.ConfigResourceTypeTopic):
		e.Topic = resource
	default:
		e.Topic, e.TopicID = t.namesIn(item)
	}
	if item.Field.Kind == schema.Struct {
		// The arguments outlive the frame in a folded or reported event.
		item.Raw = slices.Clone(item.Raw)
		e.Arguments.View = &render.View{Value: item, Omit: func(field string) bool {
			// An ACL's resource type is part of what it says.
			return slices.Contains(nameFields, field) && (field != "resource_type" || action == "alter_config")
		}}
	}
	if c.response.Exists() {
		e.OK = event.Some(ok)
		if !ok {
			setError(e, failure.code, failure.message)
		}
	}
	topic := e.Topic
	topicID := e.TopicID
	t.send()
	if ok && !results.dryRun {
		t.followAction(action, topic, topicID, result)
	}
}

// nameFields are left out of an action's arguments, as its resource says them.
var nameFields = []string{"topic", "topic_id", "resource_name", "resource_type", "entity", "timeout_millis"}

func (t *Tracker) followAction(action, topic, topicID string, result schema.Value) {
	switch action {
	case "create_topic", "create_partitions":
		if tp := t.topic(topic, result.Get("topic_id").UUID()); tp != nil {
			tp.created = t.scene.time
		}
	case "delete_topic":
		id, _ := kafka.ParseID(topicID)
		t.forgetTopic(topic, id)
	}
}

// resourceOf names what an item of an admin request, or its result, is about.
func (t *Tracker) resourceOf(item schema.Value) string {
	if item.Field.Kind == schema.String {
		return item.Text()
	}
	key := kmsg.Key(t.call.APIKey)
	if name := item.Get("resource_name"); key == kmsg.AlterConfigs || key == kmsg.IncrementalAlterConfigs {
		if kind := kmsg.ConfigResourceType(item.Get("resource_type").Int()); kind != kmsg.ConfigResourceTypeTopic {
			return strings.TrimSpace(strings.ToLower(kind.String()) + " " + name.Text())
		}
	}
	var entity []string
	for part := range item.Get("entity").All() {
		entity = append(entity, part.Get("type").Text()+"="+cmp.Or(part.Get("name").Text(), "<default>"))
	}
	slices.Sort(entity)
	if node := item.First("broker_id", "controller_id", "voter_id"); node.Exists() {
		return strconv.FormatInt(node.Int(), 10)
	}
	return cmp.Or(t.topicLabel(item), item.First("resource_name", "group", "group_id", "name", "user", "feature").Text(), strings.Join(entity, ","))
}
