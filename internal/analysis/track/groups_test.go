package track_test

import (
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"

	"kafkatap/internal/analysis/track"
	"kafkatap/internal/testkit/kafkatest"
)

// beat is a heartbeat of a KIP-848 member, answered with any partitions.
func beat(c *kafkatest.Conversation, id string, sent, epoch int32, partitions ...int32) {
	response := &kmsg.ConsumerGroupHeartbeatResponse{MemberID: &id, MemberEpoch: epoch}
	if partitions != nil {
		response.Assignment = &kmsg.ConsumerGroupHeartbeatResponseAssignment{
			Topics: []kmsg.ConsumerGroupHeartbeatResponseAssignmentTopic{{TopicID: [16]byte{1}, Partitions: partitions}},
		}
	}
	c.Exchange(&kmsg.ConsumerGroupHeartbeatRequest{Group: "g", MemberID: id, MemberEpoch: sent}, response)
}

func TestConsumerGroups(t *testing.T) {
	scene := func(play func(s *kafkatest.Scene, a, b *kafkatest.Conversation)) func(*kafkatest.Scene) {
		return func(s *kafkatest.Scene) {
			a := s.Dial("a", first)
			describe(a, "c", twoBrokers, 1, 1, 1)
			play(s, a, s.Dial("b", first))
		}
	}
	t.Run("a dead member owns nothing", func(t *testing.T) {
		notable(t, track.Options{}, scene(func(s *kafkatest.Scene, a, b *kafkatest.Conversation) {
			beat(b, "b", 2, 2, 1)
			for range 9 {
				beat(a, "a", 2, 2)
				s.Wait(5 * time.Second)
			}
			beat(a, "a", 2, 3, 0, 1)
		}), "group g rebalanced to generation 3: a has orders [0,1]")
	})
	t.Run("an assignment told again is no rebalance", func(t *testing.T) {
		notable(t, track.Options{}, scene(func(_ *kafkatest.Scene, a, b *kafkatest.Conversation) {
			beat(a, "a", 2, 2)
			beat(a, "a", 2, 2, 0)
			beat(b, "b", 2, 2, 1)
		}))
	})
	t.Run("a group made again starts its epochs again", func(t *testing.T) {
		notable(t, track.Options{}, scene(func(_ *kafkatest.Scene, a, b *kafkatest.Conversation) {
			beat(a, "a", 40, 40)
			beat(a, "a", -1, -1)
			beat(b, "b", 0, 1, 0)
		}), "a left group g", "group g rebalanced to generation 1: b has orders [0]")
	})
}

func TestAStaticMemberRestartsWithoutARebalance(t *testing.T) {
	notable(t, track.Options{}, func(s *kafkatest.Scene) {
		c := s.Dial("app", first)
		for _, id := range []string{"old", "new"} {
			c.Exchange(&kmsg.JoinGroupRequest{Version: 5, Group: "g", InstanceID: new("pod-0")}, &kmsg.JoinGroupResponse{Generation: 4, MemberID: id})
			c.Exchange(&kmsg.SyncGroupRequest{Version: 3, Group: "g", Generation: 4, MemberID: id}, &kmsg.SyncGroupResponse{})
		}
	}, "group g rebalanced to generation 4: app has nothing")
}

func TestAStrangerCannotLeave(t *testing.T) {
	notable(t, track.Options{}, func(s *kafkatest.Scene) {
		s.Dial("app", first).Exchange(&kmsg.LeaveGroupRequest{Version: 3, Group: "g", Members: []kmsg.LeaveGroupRequestMember{{MemberID: "m"}}},
			&kmsg.LeaveGroupResponse{Members: []kmsg.LeaveGroupResponseMember{{MemberID: "m", ErrorCode: 25}}})
	}, "10.0.0.1:9092 told app UNKNOWN_MEMBER_ID for group g on LeaveGroup")
}
