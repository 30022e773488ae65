package diagnose

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"kafkatap/decode/event"
)

// One denial is a finding: it is never transient, and clients do not retry it.
var aclDenied = &kind{"acl_denied", event.Error, 5 * time.Minute}

type denial struct {
	finding
	resources names
	api       string
}

func (d *diagnoser) denied(e *event.Event, c *conn) {
	// A request about a partition cannot be denied a group that it does not name.
	switch code := e.ErrorCode.Value; {
	case code == groupAuthorizationFailed && e.Group == "" && e.Topic+e.TopicID != "",
		code == transactionalIDAuthorizationFailed && e.TransactionalID == "" && e.Topic+e.TopicID != "",
		code == tokenAuthorizationFailed && !strings.Contains(e.API, "DelegationToken"):
		return
	}
	n := open[denial](d, aclDenied, c.cluster, cmp.Or(e.Principal, c.client.family)+" "+e.Error, e)
	n.noteClient(e)
	n.api = cmp.Or(n.api, e.API)
	switch e.ErrorCode.Value {
	case topicAuthorizationFailed:
		n.resources.add(cmp.Or(e.Topic, e.TopicID, e.Resource))
	case groupAuthorizationFailed:
		n.resources.add(cmp.Or(e.Group, e.Resource))
	case transactionalIDAuthorizationFailed:
		n.resources.add(cmp.Or(e.TransactionalID, e.Resource))
	}
	d.raise(n)
}

// needs returns the type of resource and the operations that an ACL must allow.
func (n *denial) needs() (resource, operations string) {
	switch n.problem.ErrorCode.Value {
	case groupAuthorizationFailed:
		return "group", cmp.Or(groupOperations[n.api], "Read")
	case transactionalIDAuthorizationFailed:
		return "transactional id", "Write"
	case clusterAuthorizationFailed:
		return "the cluster", when(n.api == "InitProducerId", "IdempotentWrite")
	case tokenAuthorizationFailed:
		return "a delegation token", ""
	}
	return "topic", topicOperations[n.api]
}

var (
	groupOperations = map[string]string{
		"DescribeGroups": "Describe", "ConsumerGroupDescribe": "Describe", "DeleteGroups": "Delete", "OffsetDelete": "Delete",
	}
	topicOperations = map[string]string{
		"Produce": "Write", "AddPartitionsToTxn": "Write", "Fetch": "Read", "ShareFetch": "Read", "OffsetCommit": "Read", "TxnOffsetCommit": "Read",
		"Metadata": "Write (for a producer) or Read (for a consumer)", "ListOffsets": "Describe", "OffsetFetch": "Describe",
		"CreateTopics": "Create", "DeleteTopics": "Delete", "DeleteRecords": "Delete", "CreatePartitions": "Alter",
		"DescribeConfigs": "DescribeConfigs", "AlterConfigs": "AlterConfigs", "IncrementalAlterConfigs": "AlterConfigs",
	}
)

func (n *denial) describe() (msg, advice string) {
	resource, operations := n.needs()
	resource += when(len(n.resources.list) > 0, n.resources.verb(" ", "s ")+n.resources.String())
	deed := cmp.Or(map[string]string{"Produce": "write to", "Fetch": "read from", "Metadata": "look up"}[n.api], "use "+n.api+" on")
	if !n.problem.ErrorCode.Is(topicAuthorizationFailed) {
		deed = "use " + n.api + " on"
	}
	user := n.origin.Principal
	msg = fmt.Sprintf("%s%s %s not allowed to %s %s, and %s denied %s", n.clients, when(user != "", " ("+user+")"),
		n.clients.verb("is", "are"), deed, resource, n.clients.verb("was", "were"), n.often())
	return sentences(msg), fmt.Sprintf("If it should be allowed, grant %s %s on %s with kafka-acls --add, and check with --list that no Deny rule covers it.",
		cmp.Or(user, "the client's principal"), cmp.Or(operations, "what "+n.api+" needs"), resource)
}
