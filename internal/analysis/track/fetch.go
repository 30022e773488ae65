package track

import (
	"cmp"

	"github.com/twmb/franz-go/pkg/kmsg"

	"kafkatap/decode"
	"kafkatap/decode/event"
	"kafkatap/internal/bounded"
	"kafkatap/internal/kafka"
	"kafkatap/internal/kafka/fetchsession"
)

func describeFetch(x *exchange) {
	request, response := parse[*kmsg.FetchRequest, *kmsg.FetchResponse](x)
	if request != nil {
		describeFetchRequest(x, request)
	} else {
		x.session.MissRequest()
	}
	if response != nil {
		describeFetchResponse(x, response)
	} else if x.Outcome == decode.Unanswered {
		x.listSessionPartitions()
	}
	x.listSessionTopics()
}

func describeFetchRequest(x *exchange, request *kmsg.FetchRequest) {
	const readCommitted = 1
	x.session.Apply(request)
	x.event.MaxWaitMillis = event.Some(request.MaxWaitMillis)
	x.event.MinBytes = event.Some(request.MinBytes)
	x.event.ReadCommitted = request.IsolationLevel == readCommitted
	x.event.ReplicaID = event.Natural(max(request.ReplicaID, request.ReplicaState.ID))
	if request.ClusterID != nil && *request.ClusterID != x.origin.ClusterID {
		x.conn.peer.Identify(*request.ClusterID, -1)
	}
}

func describeFetchResponse(x *exchange, response *kmsg.FetchResponse) {
	x.hasError = response.ErrorCode != 0
	x.event.Records.Known = true
	x.event.ThrottleMillis = event.Opt[int32]{Value: response.ThrottleMillis, Known: response.Version >= 1}
	for i := range response.Topics {
		topic := &response.Topics[i]
		name, id := x.topicNames(topic.Topic, topic.TopicID)
		for j := range topic.Partitions {
			answer := &topic.Partitions[j]
			p := x.addPartition(name, id, answer.Partition)
			p.Offset = event.Natural(x.session.Answered(fetchsession.Topic{Name: topic.Topic, ID: topic.TopicID}, answer.Partition))
			p.HighWatermark = event.Natural(answer.HighWatermark)
			if answer.LastStableOffset < answer.HighWatermark {
				p.LastStableOffset = event.Natural(answer.LastStableOffset)
			}
			p.EpochEndOffset = event.Natural(answer.DivergingEpoch.EndOffset)
			p.ErrorCode = answer.ErrorCode
			describeFetched(p, answer, x.Response.Skimmed)
			x.event.Records.Value += p.Records
			x.hasError = x.hasError || answer.ErrorCode != 0
		}
	}
}

func (x *exchange) listSessionTopics() {
	x.topics = x.topics[:0]
	for topic := range x.session.Topics() {
		x.topics = append(x.topics, cmp.Or(x.topicNames(topic.Name, topic.ID)))
	}
}

// listSessionPartitions says what a Fetch without an answer is waiting for.
func (x *exchange) listSessionPartitions() {
	for _, p := range x.session.Partitions() {
		name, id := x.topicNames(p.Topic.Name, p.Topic.ID)
		x.addPartition(name, id, p.Index).Offset = event.Natural(p.Offset)
	}
}

// fetches finds in a Fetch response what is not for the application.
type fetches struct{ log *metadataLog }

func (f fetches) follow(x *exchange) {
	_, response := parse[*kmsg.FetchRequest, *kmsg.FetchResponse](x)
	if response == nil {
		return
	}
	// The exchange's partitions are in the response's order.
	next := 0
	for i := range response.Topics {
		for j := range response.Topics[i].Partitions {
			answer := &response.Topics[i].Partitions[j]
			p := &x.partitions[next]
			next++
			switch {
			case p.Topic == kafka.MetadataLogTopic:
				f.log.read(x, answer)
			case answer.PreferredReadReplica >= 0:
				reportRedirect(x, p, answer.PreferredReadReplica)
			}
		}
	}
}

func reportRedirect(x *exchange, p *event.PartitionData, replica int32) {
	const maxRedirects = 1 << 18
	key := keyOf(p)
	if last, ok := x.conn.redirects[key]; ok && last == replica {
		return
	}
	bounded.Put(&x.conn.redirects, maxRedirects, key, replica)
	e := x.beginPartition(event.ReplicaRedirect, event.Info, p)
	e.PreferredReplica = event.Some(replica)
	x.send()
}

func describeShareFetch(x *exchange) {
	request, response := parse[*kmsg.ShareFetchRequest, *kmsg.ShareFetchResponse](x)
	x.session.ApplyShare(request)
	x.listSessionTopics()
	x.event.MaxWaitMillis = event.Some(request.MaxWaitMillis)
	x.event.MinBytes = event.Some(request.MinBytes)
	if response == nil {
		if x.Outcome == decode.Unanswered {
			x.listSessionPartitions()
		}
		return
	}
	x.event.Records.Known = true
	for _, topic := range response.Topics {
		name, id := x.topicNames("", topic.TopicID)
		for _, answer := range topic.Partitions {
			p := x.addPartition(name, id, answer.Partition)
			p.ErrorCode = answer.ErrorCode
			describeAcquired(p, &answer, x.Response.Skimmed)
			x.event.Records.Value += p.Records
		}
	}
}
