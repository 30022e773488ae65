package event

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"

	"kafkatap/internal/text"
)

// clusterMessage words the events that are about the cluster, not a connection.
func (e *Event) clusterMessage() string {
	partition := e.PartitionName()
	switch e.Kind {
	case LeaderChange:
		return e.leaderMessage()
	case ISRChange:
		if e.PreviousISR == nil {
			return fmt.Sprintf("the in-sync replicas of %s became %s", partition, text.Numbers(e.ISR))
		}
		return fmt.Sprintf("the in-sync replicas of %s went from %s to %s", partition, text.Numbers(e.PreviousISR), text.Numbers(e.ISR))
	case ControllerChange:
		return fmt.Sprintf("the controller is now node %d", e.Controller.Value) +
			optional(", in place of node %d", e.PreviousController) + optional(" (epoch %d)", e.ControllerEpoch)
	case CoordinatorChange:
		return fmt.Sprintf("the coordinator of %s moved from broker %d to broker %d", cmp.Or(e.Group, e.TransactionalID), e.PreviousCoordinator.Value, e.Coordinator.Value)
	case BrokerChange:
		return e.BrokerName() + " " + cmp.Or(map[Change]string{
			ChangeFenced: "was fenced", ChangeUnfenced: "was unfenced", ChangeShuttingDown: "is shutting down", ChangeGone: "is gone from the cluster",
			ChangeMoved: "moved from " + e.PreviousAddress + " to " + e.Address,
		}[e.Change], string(e.Change)) + afterColon(e.Reason)
	case BrokerState:
		return e.brokerStateMessage()
	case TopicState:
		if e.State != "" {
			return "topic " + partition + " was " + string(e.State)
		}
		return "topic " + e.Topic + " has the id " + e.TopicID
	case PartitionState:
		return e.partitionMessage()
	case ReplicaState:
		role := cmp.Or(map[State]string{StateLeader: "become leader of", StateFollower: "become follower of", StateStopped: "stop its replica of"}[e.State], "hold a replica of")
		return fmt.Sprintf("controller %d told %s to %s %s", e.Controller.Value, e.BrokerName(), role, partition) +
			optional(" (leader epoch %d)", e.LeaderEpoch) + afterColon(cmp.Or(e.Error, e.Reason))
	case ReplicaRedirect:
		return fmt.Sprintf("%s sent %s to broker %d to read %s", e.BrokerName(), e.ClientName(), e.PreferredReplica.Value, partition)
	case Vote:
		verb := "refused"
		ballot := "vote"
		if e.OK.Value {
			verb = "granted"
		}
		if e.PreVote {
			ballot = "pre-vote"
		}
		return fmt.Sprintf("%s %s node %d its %s in epoch %d", e.BrokerName(), verb, e.Candidate.Value, ballot, e.ControllerEpoch.Value)
	case Rebalance:
		return "group " + e.Group + " rebalanced" + optional(" to generation %d", e.Generation) + afterColon(e.owners())
	case GroupState:
		return "group " + e.Group + parenthesis(string(e.State)) + " has " + text.Counted(len(e.Members), "known member") + afterColon(e.owners())
	case MemberLeft:
		if e.Source == SourceZooKeeper {
			return e.MemberID + " left group " + e.Group + afterColon(e.Reason)
		}
		return e.ClientName() + " left group " + e.Group + afterColon(e.Reason)
	case OffsetCommit:
		return "group " + e.Group + " has committed offset " + strconv.FormatInt(e.Offset.Value, 10) + " of " + partition
	case Transaction:
		return fmt.Sprintf("%s ended a transaction of %s: %s", e.ClientName(), e.TransactionalID, e.Result)
	case TransactionState:
		return e.transactionMessage()
	case ClusterChange:
		return fmt.Sprintf("%s reached cluster %s at %s, in place of cluster %s", e.ClientName(), e.ClusterID, cmp.Or(e.Host, e.Broker), e.PreviousClusterID)
	case Admin:
		return e.adminMessage()
	}
	return string(e.Kind)
}

func (e *Event) brokerStateMessage() string {
	switch {
	case e.Controller.Known:
		return e.BrokerName() + " is the controller"
	case e.Address == "":
		return e.BrokerName() + " is registered"
	}
	return e.BrokerName() + " advertises " + e.Address + parenthesis(e.Rack)
}

func (e *Event) transactionMessage() string {
	owner := cmp.Or(e.TransactionalID, "producer "+strconv.FormatInt(e.ProducerID.Value, 10))
	sentence := owner + " has an open transaction" + parenthesis(string(e.State))
	if e.Topic != "" {
		sentence += " in " + e.PartitionName()
	}
	if e.Offset.Known {
		sentence += " from offset " + strconv.FormatInt(e.Offset.Value, 10)
	}
	return sentence
}

func (e *Event) leaderMessage() string {
	epoch := optional(" (epoch %d)", e.LeaderEpoch)
	switch {
	case e.Leader.Value < 0:
		return e.PartitionName() + " has no leader" + optional(" since broker %d", e.PreviousLeader) + epoch
	case !e.PreviousLeader.Known || e.PreviousLeader.Value < 0:
		return fmt.Sprintf("the leader of %s is now broker %d%s", e.PartitionName(), e.Leader.Value, epoch)
	}
	return fmt.Sprintf("the leader of %s moved from broker %d to broker %d%s", e.PartitionName(), e.PreviousLeader.Value, e.Leader.Value, epoch)
}

func (e *Event) partitionMessage() string {
	var facts []string
	if e.Leader.Known {
		facts = append(facts, "leader "+strconv.Itoa(int(e.Leader.Value)))
	}
	for i, list := range [][]int32{e.Replicas, e.ISR, e.AddingReplicas, e.RemovingReplicas} {
		if len(list) > 0 {
			facts = append(facts, []string{"replicas ", "in-sync ", "adding ", "removing "}[i]+text.Numbers(list))
		}
	}
	if e.Source == SourceZooKeeper && e.Level > Debug {
		return e.actor() + " wrote the first state of " + e.PartitionName() + ": " + strings.Join(facts, ", ")
	}
	return e.PartitionName() + " has " + strings.Join(facts, ", ")
}

// owners lists the first few members with their assignments.
func (e *Event) owners() string {
	const shown = 4
	var parts []string
	for _, member := range e.Members[:min(len(e.Members), shown)] {
		sentence := cmp.Or(member.ClientID, member.MemberID)
		switch {
		case len(member.Assignment) > 0:
			first := member.Assignment[0]
			sentence += " has " + first.Name + " " + text.Numbers(first.Numbers)
			if more := len(member.Assignment) - 1; more > 0 {
				sentence += " and " + text.Counted(more, "more topic")
			}
		case member.Assignment != nil:
			sentence += " has nothing"
		}
		parts = append(parts, sentence)
	}
	if more := len(e.Members) - shown; more > 0 {
		parts = append(parts, fmt.Sprintf("and %d more", more))
	}
	return strings.Join(parts, ", ")
}

func (e *Event) adminMessage() string {
	const longestArguments = 160
	arguments := e.Arguments.String()
	if len(arguments) > longestArguments {
		arguments = strings.ToValidUTF8(arguments[:longestArguments], "") + "…"
	}
	sentence := e.actor() + " asked to " + strings.TrimSpace(strings.ReplaceAll(string(e.ActionName), "_", " ")+" "+e.Resource) + parenthesis(arguments)
	if e.Forwarded {
		sentence += ", forwarded to the controller"
	}
	switch {
	case e.Source == SourceZooKeeper:
		return sentence + ", by writing " + e.Path
	case !e.OK.Known:
		return sentence + ": no answer was seen"
	case e.OK.Value:
		return sentence + ": done"
	}
	return sentence + ": " + e.Error
}

func optional(format string, value Opt[int32]) string {
	if !value.Known {
		return ""
	}
	return fmt.Sprintf(format, value.Value)
}
