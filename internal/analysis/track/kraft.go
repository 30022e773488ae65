package track

import (
	"github.com/twmb/franz-go/pkg/kmsg"

	"kafkatap/decode/event"
)

func (t *Tracker) vote() {
	request, response := parse[*kmsg.VoteRequest, *kmsg.VoteResponse](t)
	if response == nil || response.ErrorCode != 0 || len(request.Topics) != 1 || len(response.Topics) != 1 {
		return
	}
	t.identifyHere(request.ClusterID, request.VoterID)
	for i, ballot := range request.Topics[0].Partitions {
		if i < len(response.Topics[0].Partitions) {
			answer := response.Topics[0].Partitions[i]
			e := t.begin(event.Vote, event.Info)
			e.Candidate = event.Some(ballot.CandidateID)
			e.ControllerEpoch = event.Some(ballot.CandidateEpoch)
			e.PreVote = ballot.PreVote
			e.OK = event.Some(answer.VoteGranted)
			t.send()
			t.observeController(answer.LeaderID, event.Natural(answer.LeaderEpoch), false)
		}
	}
}

func (t *Tracker) beginQuorumEpoch() {
	request, response := parse[*kmsg.BeginQuorumEpochRequest, *kmsg.BeginQuorumEpochResponse](t)
	if response == nil || t.call.hasError {
		return
	}
	t.identifyHere(request.ClusterID, request.VoterID)
	for _, topic := range request.Topics {
		for _, p := range topic.Partitions {
			t.observeController(p.LeaderID, event.Natural(p.LeaderEpoch), true)
		}
	}
}

func (t *Tracker) describeQuorum() {
	_, response := parse[*kmsg.DescribeQuorumRequest, *kmsg.DescribeQuorumResponse](t)
	if response == nil || t.call.hasError {
		return
	}
	for _, topic := range response.Topics {
		for _, p := range topic.Partitions {
			t.observeController(p.LeaderID, event.Natural(p.LeaderEpoch), false)
		}
	}
}

func (t *Tracker) brokerRegistration() {
	request, response := parse[*kmsg.BrokerRegistrationRequest, *kmsg.BrokerRegistrationResponse](t)
	if response == nil || response.ErrorCode != 0 {
		return
	}
	t.identifyHere(&request.ClusterID, -1)
	for _, l := range request.Listeners {
		t.locate(t.call.conn.cluster, request.BrokerID, l.Host, int32(l.Port))
	}
	t.brokerRegistered(request.BrokerID, response.BrokerEpoch)
}

func (t *Tracker) brokerHeartbeat() {
	request, response := parse[*kmsg.BrokerHeartbeatRequest, *kmsg.BrokerHeartbeatResponse](t)
	if request.WantShutdown {
		t.brokerShuttingDown(request.BrokerID)
	}
	if response != nil && response.ErrorCode == 0 {
		t.brokerFenced(request.BrokerID, request.BrokerEpoch, response.IsFenced, false)
	}
}

func (t *Tracker) alterPartition() {
	_, response := parse[*kmsg.AlterPartitionRequest, *kmsg.AlterPartitionResponse](t)
	if response == nil || response.ErrorCode != 0 {
		return
	}
	for _, topic := range response.Topics {
		for _, p := range topic.Partitions {
			if p.ErrorCode == 0 {
				tp := t.topic(topic.Topic, topic.TopidID)
				t.observePartition(tp, p.Partition, partitionNews{epoch: event.Some(p.LeaderEpoch), version: event.Some(p.PartitionEpoch), isr: p.ISR, isChange: true})
				t.observePartition(tp, p.Partition, partitionNews{leader: event.Some(p.LeaderID), epoch: event.Some(p.LeaderEpoch)})
			}
		}
	}
}
