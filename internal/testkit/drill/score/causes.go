package score

import (
	"slices"

	"kafkatap/internal/testkit/drill/plan"
	"kafkatap/internal/testkit/drill/truth"
)

// causes holds the kinds of finding that name each fault.
var causes = map[plan.Fault][]string{
	plan.Kill:            {"broker_down"},
	plan.Freeze:          {"broker_unresponsive", "broker_down"},
	plan.BlackHole:       {"dead_connection", "broker_unresponsive", "broker_down"},
	plan.Forget:          {"dead_connection", "broker_unresponsive", "idle_drop"},
	plan.MTU:             {"path_mtu"},
	plan.Restart:         {"leader_move", "broker_down", "offline_partition"},
	plan.ACL:             {"acl_denied"},
	plan.Quota:           {"throttled"},
	plan.TopicDeleted:    {"unknown_topic"},
	plan.StopsPolling:    {"consumer_stalled"},
	plan.StopsCommitting: {"consumer_stalled"},
	plan.PollInterval:    {"member_evicted"},
	plan.Poison:          {"repeated_offset"},
	plan.MemberExits:     {"group_empty"},
	plan.OpenTransaction: {"open_transaction"},
	plan.TooLarge:        {"rejected_write"},
	plan.SeeksAhead:      {"offset_jump"},

	plan.Rejected:       {"dead_connection", "broker_unresponsive", "broker_down"},
	plan.Lossy:          {"packet_loss"},
	plan.OneWay:         {"dead_connection", "broker_unresponsive", "broker_down"},
	plan.ConnectionCap:  {"broker_hangs_up"},
	plan.BelowMinISR:    {"under_replicated", "rejected_write"},
	plan.Unreplicated:   {"replication_wait", "under_replicated"},
	plan.TopicRecreated: {"topic_recreated", "unknown_topic"},
	plan.RecordsDeleted: {"offset_reset"},
	plan.Compacted:      {"rejected_write"},
	plan.ClientFrozen:   {"member_evicted", "consumer_stalled"},
}

// causesOf knows that only Java's client and librdkafka leave a group when they are
// not polled. With the others, the traffic shows a consumer that is stuck.
func causesOf(p plan.Plan) []string {
	if p.Fault == plan.PollInterval && p.Victims.Library != plan.Java && p.Victims.Library != plan.Librdkafka {
		return []string{"member_evicted", "consumer_stalled"}
	}
	return causes[p.Fault]
}

// consequences holds the causes of other faults that can truly follow from each.
var consequences = map[plan.Fault][]string{
	plan.Kill:         {"leader_move", "offline_partition", "member_evicted", "under_replicated", "replication_wait"},
	plan.Freeze:       {"leader_move", "offline_partition", "member_evicted", "under_replicated", "replication_wait"},
	plan.Restart:      {"member_evicted", "under_replicated"},
	plan.BlackHole:    {"member_evicted", "packet_loss"},
	plan.Forget:       {"member_evicted", "packet_loss"},
	plan.MTU:          {"member_evicted", "packet_loss"},
	plan.Quota:        {"member_evicted"},
	plan.ACL:          {"member_evicted", "rebalance_storm", "group_empty"},
	plan.TopicDeleted: {"rebalance_storm"},
	plan.PollInterval: {"consumer_stalled", "group_empty"},
	plan.Poison:       {"consumer_stalled", "rebalance_storm"},
	plan.MemberExits:  {"member_evicted"},

	plan.Rejected:       {"member_evicted"},
	plan.Lossy:          {"member_evicted"},
	plan.OneWay:         {"member_evicted", "packet_loss"},
	plan.ConnectionCap:  {"member_evicted"},
	plan.BelowMinISR:    {"leader_move", "member_evicted"},
	plan.Unreplicated:   {"leader_move"},
	plan.TopicRecreated: {"rebalance_storm", "offset_reset"},
}

// borneOutBy holds the kinds that are true under any fault, if a log shows this harm.
var borneOutBy = map[string]truth.Kind{
	"rejected_write":  truth.WriteLost,
	"repeated_offset": truth.Reprocess,
	"offset_jump":     truth.RecordsSkipped,
}

// blamesBroker holds the kinds whose broker_id is the broker at fault.
var blamesBroker = []string{"broker_down", "broker_unresponsive"}

// contradicts reports whether a kind of finding names a fault that was not staged.
func contradicts(kind string, r *truth.Recording) bool {
	if slices.Contains(causesOf(r.Plan), kind) || slices.Contains(consequences[r.Plan.Fault], kind) {
		return false
	}
	if r.Shows(borneOutBy[kind]) {
		return false
	}
	for _, kinds := range causes {
		if slices.Contains(kinds, kind) {
			return true
		}
	}
	return false
}
