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
	name event.AdminAction
	// lists are the request's arrays in which each item is one action. Without
	// any, the whole request is one.
	lists []string
}

var adminActions = map[kmsg.Key]adminAction{
	kmsg.CreateTopics:              {event.ActionCreateTopic, []string{"topics"}},
	kmsg.DeleteTopics:              {event.ActionDeleteTopic, []string{"topics", "topic_names"}},
	kmsg.CreatePartitions:          {event.ActionCreatePartitions, []string{"topics"}},
	kmsg.DeleteRecords:             {event.ActionDeleteRecords, []string{"topics"}},
	kmsg.AlterConfigs:              {event.ActionAlterConfig, []string{"resources"}},
	kmsg.IncrementalAlterConfigs:   {event.ActionAlterConfig, []string{"resources"}},
	kmsg.AlterPartitionAssignments: {event.ActionReassign, []string{"topics"}},
	kmsg.ElectLeaders:              {event.ActionElectLeader, []string{"topics"}},
	kmsg.AlterReplicaLogDirs:       {event.ActionMoveReplicas, nil},
	kmsg.CreateACLs:                {event.ActionCreateACL, []string{"creations"}},
	kmsg.DeleteACLs:                {event.ActionDeleteACL, []string{"filters"}},
	kmsg.AlterClientQuotas:         {event.ActionAlterQuota, []string{"entries"}},
	kmsg.AlterUserSCRAMCredentials: {event.ActionAlterSCRAMUser, []string{"deletions", "upsertions"}},
	kmsg.CreateDelegationToken:     {event.ActionCreateToken, nil},
	kmsg.RenewDelegationToken:      {event.ActionRenewToken, nil},
	kmsg.ExpireDelegationToken:     {event.ActionExpireToken, nil},
	kmsg.DeleteGroups:              {event.ActionDeleteGroup, []string{"groups"}},
	kmsg.OffsetDelete:              {event.ActionDeleteOffsets, nil},
	kmsg.AlterShareGroupOffsets:    {event.ActionAlterOffsets, nil},
	kmsg.DeleteShareGroupOffsets:   {event.ActionDeleteOffsets, nil},
	kmsg.UpdateFeatures:            {event.ActionUpdateFeature, []string{"feature_updates"}},
	kmsg.UnregisterBroker:          {event.ActionUnregisterBroker, nil},
	kmsg.UnregisterController:      {event.ActionUnregisterController, nil},
	kmsg.AddRaftVoter:              {event.ActionAddVoter, nil},
	kmsg.RemoveRaftVoter:           {event.ActionRemoveVoter, nil},
}

// admin reports the requests that change the cluster.
type admin struct {
	topics    *topics
	zooKeeper *zooKeeper
}

func (a admin) follow(x *exchange) {
	action := adminActions[x.key()]
	results := newResults(x)
	found := false
	for _, list := range action.lists {
		position := 0
		for item := range x.request.Get(list).All() {
			a.report(x, action.name, item, results, position)
			found = true
			position++
		}
	}
	if !found {
		a.report(x, action.name, x.request, results, -1)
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

func newResults(x *exchange) results {
	r := results{
		byName: map[string]schema.Value{}, failedWhole: x.response.Get("error_code").Int() != 0, dryRun: x.request.Get("validate_only").Int() != 0,
	}
	if x.hasError {
		r.scrubber = x.scrubber()
		r.overall = firstProblem(x, x.response, r.scrubber)
	}
	for member := range x.response.All() {
		for item := range member.All() {
			r.byName[resourceOf(x, item)] = item
			r.byPosition = append(r.byPosition, item)
		}
	}
	return r
}

func firstProblem(x *exchange, result schema.Value, scrubber redact.Scrubber) *problem {
	found := x.appendProblems(nil, result, event.Subject{}, scrubber)
	if len(found) == 0 {
		return nil
	}
	return &found[0]
}

func (a admin) report(x *exchange, action event.AdminAction, item schema.Value, results results, position int) {
	resource := resourceOf(x, item)
	result, named := results.byName[resource]
	isACL := action == event.ActionCreateACL || action == event.ActionDeleteACL
	if position >= 0 && position < len(results.byPosition) && (isACL || !named) {
		result = results.byPosition[position]
	}
	failure := results.overall
	if failure != nil && position >= 0 && !results.failedWhole {
		failure = firstProblem(x, result, results.scrubber)
		// A topic is created even if its configs cannot be described back.
		if action == event.ActionCreateTopic && result.Get("error_code").Int() == 0 {
			failure = nil
		}
	}
	ok := x.response.Exists() && failure == nil

	e := x.begin(event.Admin, event.Info)
	e.ActionName = action
	e.Resource = resource
	e.Group = x.event.Group
	if results.dryRun {
		e.State = event.StateValidateOnly
	}
	switch {
	case action == event.ActionDeleteGroup:
		e.Group = resource
	case action == event.ActionDeleteTopic && item.Field.Kind == schema.String, action == event.ActionAlterConfig && item.Get("resource_type").Int() == int64(kmsg.ConfigResourceTypeTopic):
		e.Topic = resource
	default:
		e.Topic, e.TopicID = x.namesIn(item)
	}
	if item.Field.Kind == schema.Struct {
		// The arguments outlive the frame in a folded or reported event.
		item.Raw = slices.Clone(item.Raw)
		e.Arguments.View = &render.View{Value: item, Omit: func(field string) bool {
			// An ACL's resource type is part of what it says.
			return slices.Contains(nameFields, field) && (field != "resource_type" || action == event.ActionAlterConfig)
		}}
	}
	if x.response.Exists() {
		e.OK = event.Some(ok)
		if !ok {
			setError(e, failure.code, failure.message)
		}
	}
	if !results.dryRun {
		a.zooKeeper.answered(e)
	}
	topic := e.Topic
	topicID := e.TopicID
	x.send()
	if ok && !results.dryRun {
		a.apply(x, action, topic, topicID, result)
	}
}

// nameFields are left out of an action's arguments, as its resource says them.
var nameFields = []string{"topic", "topic_id", "resource_name", "resource_type", "entity", "timeout_millis"}

// apply remembers what an action that succeeded did to a topic.
func (a admin) apply(x *exchange, action event.AdminAction, topic, topicID string, result schema.Value) {
	switch action {
	case event.ActionCreateTopic, event.ActionCreatePartitions:
		if tp := a.topics.get(x, topic, result.Get("topic_id").UUID()); tp != nil {
			tp.created = x.time
		}
	case event.ActionDeleteTopic:
		id, _ := kafka.ParseID(topicID)
		a.topics.forget(x, topic, id)
	}
}

// resourceOf names what an item of an admin request, or its result, is about.
func resourceOf(x *exchange, item schema.Value) string {
	if item.Field.Kind == schema.String {
		return item.Text()
	}
	key := x.key()
	name := item.Get("resource_name")
	if key == kmsg.AlterConfigs || key == kmsg.IncrementalAlterConfigs {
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
	return cmp.Or(x.topicLabel(item), item.First("resource_name", "group", "group_id", "name", "user", "feature").Text(), strings.Join(entity, ","))
}
