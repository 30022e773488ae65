package probe

import (
	"context"
	"slices"
	"strings"

	"github.com/twmb/franz-go/pkg/kmsg"
)

// groupsAtOnce keeps each response small, and the coordinator's work short.
const groupsAtOnce = 100

// groups asks a broker about the groups that it coordinates. Each type has its
// own API, and a broker that names no type has only classic groups.
func (s *session) groups(ctx context.Context) {
	listed := ask[*kmsg.ListGroupsResponse](ctx, s, kmsg.NewPtrListGroupsRequest())
	if listed == nil {
		return
	}
	s.check(listed.ErrorCode, "its groups")
	byType := map[string][]string{}
	for _, g := range listed.Groups {
		groupType := strings.ToLower(g.GroupType)
		if groupType == "" {
			groupType = "classic"
		}
		byType[groupType] = append(byType[groupType], g.Group)
	}
	for _, known := range []struct {
		groupType         string
		describe, offsets func(*session, context.Context, []string)
	}{
		{"classic", (*session).describeClassic, (*session).committedOffsets},
		{"consumer", (*session).describeConsumer, (*session).committedOffsets},
		{"share", (*session).describeShare, (*session).shareOffsets},
		{"streams", (*session).describeStreams, (*session).committedOffsets},
	} {
		for names := range slices.Chunk(slices.Sorted(slices.Values(byType[known.groupType])), groupsAtOnce) {
			known.describe(s, ctx, names)
			known.offsets(s, ctx, names)
		}
		delete(byType, known.groupType)
	}
	if len(byType) > 0 {
		s.problem("has groups of a type that is newer than this kafkatap, which are left out")
	}
}

const (
	someMembers = "the members of some groups"
	someOffsets = "the offsets of some groups"
)

func (s *session) describeClassic(ctx context.Context, names []string) {
	if response := ask[*kmsg.DescribeGroupsResponse](ctx, s, &kmsg.DescribeGroupsRequest{Groups: names}); response != nil {
		for _, g := range response.Groups {
			s.check(g.ErrorCode, someMembers)
		}
	}
}

func (s *session) describeConsumer(ctx context.Context, names []string) {
	if response := ask[*kmsg.ConsumerGroupDescribeResponse](ctx, s, &kmsg.ConsumerGroupDescribeRequest{Groups: names}); response != nil {
		for _, g := range response.Groups {
			s.check(g.ErrorCode, someMembers)
		}
	}
}

func (s *session) describeShare(ctx context.Context, names []string) {
	if response := ask[*kmsg.ShareGroupDescribeResponse](ctx, s, &kmsg.ShareGroupDescribeRequest{GroupIDs: names}); response != nil {
		for _, g := range response.Groups {
			s.check(g.ErrorCode, someMembers)
		}
	}
}

func (s *session) describeStreams(ctx context.Context, names []string) {
	if response := ask[*kmsg.StreamsGroupDescribeResponse](ctx, s, &kmsg.StreamsGroupDescribeRequest{Groups: names}); response != nil {
		for _, g := range response.Groups {
			s.check(g.ErrorCode, someMembers)
		}
	}
}

func (s *session) committedOffsets(ctx context.Context, names []string) {
	const allTopicsSince, manyGroupsSince = 2, 8
	highest := s.highest[kmsg.OffsetFetch.Int16()]
	atOnce := len(names)
	if highest < allTopicsSince {
		s.problem("is too old to list committed offsets")
		return
	}
	if highest < manyGroupsSince {
		atOnce = 1
	}
	for names := range slices.Chunk(names, atOnce) {
		request := &kmsg.OffsetFetchRequest{Group: names[0]}
		for _, name := range names {
			g := kmsg.NewOffsetFetchRequestGroup()
			g.Group = name
			request.Groups = append(request.Groups, g)
		}
		if response := ask[*kmsg.OffsetFetchResponse](ctx, s, request); response != nil {
			s.check(response.ErrorCode, someOffsets)
			for _, g := range response.Groups {
				s.check(g.ErrorCode, someOffsets)
			}
		}
	}
}

func (s *session) shareOffsets(ctx context.Context, names []string) {
	request := kmsg.NewPtrDescribeShareGroupOffsetsRequest()
	for _, name := range names {
		request.Groups = append(request.Groups, kmsg.DescribeShareGroupOffsetsRequestGroup{GroupID: name})
	}
	if response := ask[*kmsg.DescribeShareGroupOffsetsResponse](ctx, s, request); response != nil {
		for _, g := range response.Groups {
			s.check(g.ErrorCode, someOffsets)
		}
	}
}

// reassignments does not wait long: a cluster without a quorum never answers.
func (s *session) reassignments(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, s.probe.connectTimeout())
	defer cancel()
	if response := ask[*kmsg.ListPartitionReassignmentsResponse](ctx, s, kmsg.NewPtrListPartitionReassignmentsRequest()); response != nil {
		s.check(response.ErrorCode, "the reassignments under way")
	}
}

// watermarks asks a broker for the ends of the partitions that it leads.
func (s *session) watermarks(ctx context.Context, cluster *kmsg.MetadataResponse) {
	const latest = -1
	request := kmsg.NewPtrListOffsetsRequest()
	for _, topic := range cluster.Topics {
		var led []kmsg.ListOffsetsRequestTopicPartition
		for i := range topic.Partitions {
			if p := &topic.Partitions[i]; p.Leader == s.id {
				asked := kmsg.NewListOffsetsRequestTopicPartition()
				asked.Partition = p.Partition
				asked.Timestamp = latest
				led = append(led, asked)
			}
		}
		if led != nil && topic.Topic != nil {
			request.Topics = append(request.Topics, kmsg.ListOffsetsRequestTopic{Topic: *topic.Topic, Partitions: led})
		}
	}
	if request.Topics == nil {
		return
	}
	response := ask[*kmsg.ListOffsetsResponse](ctx, s, request)
	if response == nil {
		return
	}
	for _, topic := range response.Topics {
		for _, p := range topic.Partitions {
			s.check(p.ErrorCode, "the high watermarks of some partitions")
		}
	}
	s.heldPartitions(ctx, request, response)
}
