package track

import (
	"github.com/twmb/franz-go/pkg/kmsg"

	"kafkatap/decode/event"
)

// kraft reads the APIs between KRaft's controllers, and from brokers to them.
type kraft struct{ clusterState }

// describeReceiver learns the cluster and the id that a request gives its
// receiver, which would have refused one meant for another.
func describeReceiver(x *exchange) {
	if !x.response.Exists() || x.response.Get("error_code").Int() != 0 {
		return
	}
	id := int32(-1)
	if voter := x.request.Get("voter_id"); voter.Exists() && !x.hasError {
		id = int32(voter.Int())
	}
	x.conn.peer.Identify(x.request.Get("cluster_id").Text(), id)
}

func (k kraft) followVote(x *exchange) {
	request, response := parse[*kmsg.VoteRequest, *kmsg.VoteResponse](x)
	if response == nil || response.ErrorCode != 0 || len(request.Topics) != 1 || len(response.Topics) != 1 {
		return
	}
	for i, ballot := range request.Topics[0].Partitions {
		if i < len(response.Topics[0].Partitions) {
			answer := response.Topics[0].Partitions[i]
			e := x.begin(event.Vote, event.Info)
			e.Candidate = event.Some(ballot.CandidateID)
			e.ControllerEpoch = event.Some(ballot.CandidateEpoch)
			e.PreVote = ballot.PreVote
			e.OK = event.Some(answer.VoteGranted)
			x.send()
			k.controllers.observe(x, answer.LeaderID, event.Natural(answer.LeaderEpoch), false)
		}
	}
}

func (k kraft) followBeginQuorumEpoch(x *exchange) {
	request, response := parse[*kmsg.BeginQuorumEpochRequest, *kmsg.BeginQuorumEpochResponse](x)
	if response == nil || x.hasError {
		return
	}
	for _, topic := range request.Topics {
		for _, p := range topic.Partitions {
			k.controllers.observe(x, p.LeaderID, event.Natural(p.LeaderEpoch), true)
		}
	}
}

func (k kraft) followDescribeQuorum(x *exchange) {
	_, response := parse[*kmsg.DescribeQuorumRequest, *kmsg.DescribeQuorumResponse](x)
	if response == nil || x.hasError {
		return
	}
	for _, topic := range response.Topics {
		for _, p := range topic.Partitions {
			k.controllers.observe(x, p.LeaderID, event.Natural(p.LeaderEpoch), false)
		}
	}
}

func (k kraft) followRegistration(x *exchange) {
	request, response := parse[*kmsg.BrokerRegistrationRequest, *kmsg.BrokerRegistrationResponse](x)
	if response == nil || response.ErrorCode != 0 {
		return
	}
	for _, l := range request.Listeners {
		x.conn.peer.Locate(request.BrokerID, l.Host, int32(l.Port))
	}
	k.brokers.registered(x, request.BrokerID, response.BrokerEpoch)
}

func (k kraft) followHeartbeat(x *exchange) {
	request, response := parse[*kmsg.BrokerHeartbeatRequest, *kmsg.BrokerHeartbeatResponse](x)
	if request.WantShutdown {
		k.brokers.shuttingDown(x, request.BrokerID)
	}
	if response != nil && response.ErrorCode == 0 {
		k.brokers.setFenced(x, request.BrokerID, request.BrokerEpoch, response.IsFenced, false)
	}
}

func (k kraft) followAlterPartition(x *exchange) {
	_, response := parse[*kmsg.AlterPartitionRequest, *kmsg.AlterPartitionResponse](x)
	if response == nil || response.ErrorCode != 0 {
		return
	}
	for _, topic := range response.Topics {
		for _, p := range topic.Partitions {
			if p.ErrorCode == 0 {
				tp := k.topics.get(x, topic.Topic, topic.TopidID)
				k.topics.observe(x, tp, p.Partition, partitionNews{epoch: event.Some(p.LeaderEpoch), version: event.Some(p.PartitionEpoch), isr: p.ISR, isChange: true})
				k.topics.observe(x, tp, p.Partition, partitionNews{leader: event.Some(p.LeaderID), epoch: event.Some(p.LeaderEpoch)})
			}
		}
	}
}
