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
	plan.BlackHole:       {"broker_unresponsive", "broker_down", "idle_drop"},
	plan.Forget:          {"broker_unresponsive", "broker_down", "idle_drop"},
	plan.MTU:             {"path_mtu"},
	plan.Restart:         {"leader_move", "broker_down", "offline_partition", "not_enough_replicas"},
	plan.ACL:             {"acl_denied"},
	plan.Quota:           {"throttled"},
	plan.TopicDeleted:    {"topic_deleted", "unknown_topic"},
	plan.StopsPolling:    {"consumer_stalled"},
	plan.StopsCommitting: {"consumer_stalled"},
	plan.PollInterval:    {"member_evicted", "rebalance_storm"},
	plan.Poison:          {"repeated_offset"},
	plan.MemberExits:     {"group_empty"},
	plan.OpenTransaction: {"open_transaction"},
	plan.TooLarge:        {"rejected_write"},
	plan.SeeksAhead:      {"offset_jump"},
}

// consequences holds the causes of other faults that can truly follow from each.
var consequences = map[plan.Fault][]string{
	plan.Kill:         {"leader_move", "offline_partition", "not_enough_replicas", "member_evicted"},
	plan.Freeze:       {"leader_move", "offline_partition", "not_enough_replicas", "member_evicted"},
	plan.Restart:      {"member_evicted"},
	plan.BlackHole:    {"member_evicted"},
	plan.Forget:       {"member_evicted"},
	plan.MTU:          {"member_evicted"},
	plan.Quota:        {"member_evicted"},
	plan.ACL:          {"member_evicted", "rebalance_storm", "group_empty"},
	plan.TopicDeleted: {"rebalance_storm"},
	plan.PollInterval: {"consumer_stalled", "group_empty"},
	plan.Poison:       {"consumer_stalled", "rebalance_storm"},
	plan.MemberExits:  {"member_evicted"},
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
	if slices.Contains(causes[r.Plan.Fault], kind) || slices.Contains(consequences[r.Plan.Fault], kind) {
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
