package probe

import (
	"context"
	"slices"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// transactionsAtOnce keeps each response small.
const transactionsAtOnce = 100

// transactions asks a broker about the unfinished transactions that it coordinates.
func (s *session) transactions(ctx context.Context) {
	request := kmsg.NewPtrListTransactionsRequest()
	request.StateFilters = []string{"Ongoing", "PrepareCommit", "PrepareAbort", "PrepareEpochFence"}
	listed := ask[*kmsg.ListTransactionsResponse](ctx, s, request)
	if listed == nil {
		return
	}
	s.check(listed.ErrorCode, "its transactions")
	var ids []string
	for _, transaction := range listed.TransactionStates {
		ids = append(ids, transaction.TransactionalID)
	}
	slices.Sort(ids)
	for ids := range slices.Chunk(ids, transactionsAtOnce) {
		described := ask[*kmsg.DescribeTransactionsResponse](ctx, s, &kmsg.DescribeTransactionsRequest{TransactionalIDs: ids})
		if described == nil {
			return
		}
		for _, transaction := range described.TransactionStates {
			s.check(transaction.ErrorCode, "some of its transactions")
		}
	}
}

// heldPartitions asks where readers of committed records must stop, and who
// holds the partitions in which that is below the high watermark. A leader also
// knows of hanging transactions, which their coordinator has forgotten.
//
// It comes after the high watermarks, so that a write in between cannot look
// like an open transaction.
func (s *session) heldPartitions(ctx context.Context, request *kmsg.ListOffsetsRequest, watermarks *kmsg.ListOffsetsResponse) {
	const isolationSince, readCommitted = 2, 1
	if s.highest[request.Key()] < isolationSince {
		return
	}
	committed := *request
	committed.IsolationLevel = readCommitted
	stable := ask[*kmsg.ListOffsetsResponse](ctx, s, &committed)
	if stable == nil {
		return
	}
	held := &kmsg.DescribeProducersRequest{Topics: below(stable, watermarks)}
	if held.Topics == nil {
		return
	}
	described := ask[*kmsg.DescribeProducersResponse](ctx, s, held)
	if described == nil {
		return
	}
	for _, topic := range described.Topics {
		for _, p := range topic.Partitions {
			if p.ErrorCode == kerr.TopicAuthorizationFailed.Code {
				s.problem("did not say which producers hold some partitions; this login needs the Read permission on their topics")
			} else {
				s.check(p.ErrorCode, "the producers that hold some partitions")
			}
		}
	}
}

// below lists the partitions whose last stable offset is below their high watermark.
func below(stable, watermarks *kmsg.ListOffsetsResponse) (topics []kmsg.DescribeProducersRequestTopic) {
	type partition struct {
		topic string
		index int32
	}
	ends := map[partition]int64{}
	for _, topic := range watermarks.Topics {
		for _, p := range topic.Partitions {
			ends[partition{topic.Topic, p.Partition}] = p.Offset
		}
	}
	for _, topic := range stable.Topics {
		var held []int32
		for _, p := range topic.Partitions {
			if p.ErrorCode == 0 && p.Offset < ends[partition{topic.Topic, p.Partition}] {
				held = append(held, p.Partition)
			}
		}
		if held != nil {
			topics = append(topics, kmsg.DescribeProducersRequestTopic{Topic: topic.Topic, Partitions: held})
		}
	}
	return topics
}
