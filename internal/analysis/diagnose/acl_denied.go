package diagnose

import (
	"cmp"
	"fmt"
	"strings"

	"kafkatap/decode/event"
	"kafkatap/internal/analysis/progress"
	"kafkatap/internal/analysis/state"
	"kafkatap/internal/kafka"
)

// One denial is a finding: it is never transient.
var _ = register[aclDenied](kind{
	name: "acl_denied", level: event.Error, rank: proven, aboutClient: true,
	when:   "A request is not authorised. The finding names the ACL that is missing.",
	events: []event.Kind{event.APIError},
})

type aclDenied struct{ base }

type denial struct {
	finding
	resources names
	api       string
	// follower is true for a broker's fetch, and token for a login with a delegation token.
	follower, token bool
}

type denialsOfClient struct{ byCode map[int16]*denial }

var denialsOf = state.NewSlot[*state.Client, denialsOfClient]()

func (x *aclDenied) observe(e *event.Event, c *state.Conn) {
	code := e.ErrorCode.Value
	if !kafka.IsDenial(code) || e.Routine || deniesWhatItDoesNotName(e) {
		return
	}
	n := open[denial](&x.base, cmp.Or(e.Principal, c.Client.Family.Name())+" "+e.Error, e)
	n.noteClient(e)
	if n.count == 1 {
		n.api = e.API
		n.follower = e.ReplicaID.Known
		n.token = c.Login.Token
	}
	switch code {
	case kafka.TopicAuthorizationFailed:
		n.resources.add(cmp.Or(e.Topic, e.TopicID, e.Resource))
	case kafka.GroupAuthorizationFailed:
		n.resources.add(cmp.Or(e.Group, e.Resource))
	case kafka.TransactionalIDAuthorizationFailed:
		n.resources.add(cmp.Or(e.TransactionalID, e.Resource))
	}
	known := denialsOf.Of(c.Client)
	if known.byCode == nil {
		known.byCode = map[int16]*denial{}
	}
	known.byCode[code] = n
	n.raise()
}

func deniesWhatItDoesNotName(e *event.Event) bool {
	aboutTopic := e.Topic+e.TopicID != ""
	switch e.ErrorCode.Value {
	case kafka.GroupAuthorizationFailed:
		return e.Group == "" && aboutTopic
	case kafka.TransactionalIDAuthorizationFailed:
		return e.TransactionalID == "" && aboutTopic
	case kafka.TokenAuthorizationFailed:
		return !strings.Contains(e.API, "DelegationToken")
	}
	return false
}

func (x *aclDenied) explain(i *progress.Impact, s *progress.Sign) incident {
	known := denialsOf.Peek(i.Client)
	if known == nil {
		return nil
	}
	if s.IsRefusal(kafka.IsDenial) {
		return ifOpen(known.byCode[s.Code])
	}
	// Many consumers stop for good at a denial, and are then only quiet.
	for _, code := range []int16{kafka.TopicAuthorizationFailed, kafka.GroupAuthorizationFailed} {
		n := known.byCode[code]
		if n != nil && s.Symptom >= progress.NotFetching && s.Symptom <= progress.Repeating && n.last >= i.First-state.DetectionTime {
			return n
		}
	}
	return nil
}

// needs returns the resource and the operations that an ACL must allow.
func (n *denial) needs() (resource, operations string) {
	named := func(word string) string {
		return word + when(!n.resources.empty(), n.resources.verb(" ", "s ")+n.resources.String())
	}
	switch code := n.problem.ErrorCode.Value; {
	case n.follower:
		return "the cluster", "ClusterAction"
	case code == kafka.GroupAuthorizationFailed:
		return named("group"), cmp.Or(groupOperations[n.api], "Read")
	case code == kafka.TransactionalIDAuthorizationFailed:
		return named("transactional id"), choose(n.api == "FindCoordinator" || n.api == "DescribeTransactions", "Describe", "Write")
	case code == kafka.ClusterAuthorizationFailed && n.api == "InitProducerId":
		return "a topic that it writes to", "Write"
	case code == kafka.ClusterAuthorizationFailed:
		return "the cluster", clusterOperations[n.api]
	case code == kafka.TokenAuthorizationFailed:
		return "a delegation token", ""
	}
	return named("topic"), topicOperations[n.api]
}

var (
	groupOperations = map[string]string{
		"FindCoordinator": "Describe", "OffsetFetch": "Describe", "DescribeGroups": "Describe", "ConsumerGroupDescribe": "Describe",
		"ShareGroupDescribe": "Describe", "StreamsGroupDescribe": "Describe", "DeleteGroups": "Delete", "OffsetDelete": "Delete",
	}
	topicOperations = map[string]string{
		"Produce": "Write", "AddPartitionsToTxn": "Write", "Fetch": "Read", "ShareFetch": "Read", "OffsetCommit": "Read", "TxnOffsetCommit": "Read",
		"Metadata": "Write (for a producer), Read (for a consumer) or Describe", "ListOffsets": "Describe", "OffsetFetch": "Describe",
		"OffsetForLeaderEpoch": "Describe", "DescribeTopicPartitions": "Describe", "ConsumerGroupHeartbeat": "Read", "DescribeProducers": "Read",
		"CreateTopics": "Create", "DeleteTopics": "Delete", "DeleteRecords": "Delete", "CreatePartitions": "Alter",
		"DescribeConfigs": "DescribeConfigs", "AlterConfigs": "AlterConfigs", "IncrementalAlterConfigs": "AlterConfigs",
	}
	clusterOperations = map[string]string{
		"CreateTopics": "Create", "DescribeAcls": "Describe", "CreateAcls": "Alter", "DeleteAcls": "Alter", "DescribeLogDirs": "Describe",
		"DescribeConfigs": "DescribeConfigs", "AlterConfigs": "AlterConfigs", "IncrementalAlterConfigs": "AlterConfigs",
		"DescribeClientQuotas": "DescribeConfigs", "AlterClientQuotas": "AlterConfigs", "ElectLeaders": "Alter", "DescribeQuorum": "Describe",
		"AlterPartitionReassignments": "Alter", "ListPartitionReassignments": "Describe",
		"DescribeUserScramCredentials": "Describe", "AlterUserScramCredentials": "Alter",
		"Fetch": "ClusterAction", "Vote": "ClusterAction", "BrokerRegistration": "ClusterAction", "BrokerHeartbeat": "ClusterAction",
		"AlterPartition": "ClusterAction", "LeaderAndIsr": "ClusterAction", "UpdateMetadata": "ClusterAction", "Envelope": "ClusterAction",
		"WriteTxnMarkers": "ClusterAction", "AllocateProducerIds": "ClusterAction",
	}
)

func (n *denial) attempt(resource string) string {
	switch {
	case n.follower:
		return "replicate " + cmp.Or(n.resources.String(), "its partitions")
	case n.api == "InitProducerId" && n.problem.ErrorCode.Is(kafka.ClusterAuthorizationFailed):
		return "start as an idempotent producer (InitProducerId)"
	case n.problem.ErrorCode.Is(kafka.TopicAuthorizationFailed):
		verbs := map[string]string{"Produce": "write to", "Fetch": "read from", "Metadata": "look up"}
		return cmp.Or(verbs[n.api], "use "+n.api+" on") + " " + resource
	}
	return "use " + n.api + " on " + resource
}

func (n *denial) describe() (msg, advice string) {
	resource, operations := n.needs()
	user := n.origin.Principal
	who := when(user != "", " ("+user+")")
	grantee := cmp.Or(user, choose(n.follower, "that broker's principal", "the client's principal"))
	if n.token {
		who = " (with a delegation token)"
		grantee = "the token's owner"
	}
	msg = fmt.Sprintf("%s%s %s not allowed to %s, and %s denied %s", n.clients, who, n.clients.verb("is", "are"), n.attempt(resource), n.clients.verb("was", "were"), n.often())
	return sentences(msg), sentences(
		fmt.Sprintf("If it should be allowed, grant %s %s on %s with kafka-acls --add, and check with --list that no Deny rule covers it",
			grantee, cmp.Or(operations, "what "+n.api+" needs"), resource),
		when(n.token, "A token acts as its owner, whom kafka-delegation-tokens --describe shows"),
		when(n.api == "FindCoordinator" && n.problem.ErrorCode.Is(kafka.GroupAuthorizationFailed), "A member of the group needs Read, which includes Describe"),
		when(resource == "a topic that it writes to", "Brokers older than 2.8 ask for IdempotentWrite on the cluster instead"))
}
