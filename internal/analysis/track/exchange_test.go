package track_test

import (
	"fmt"
	"slices"
	"testing"

	"github.com/twmb/franz-go/pkg/kmsg"

	"kafkatap/decode"
	"kafkatap/decode/event"
	"kafkatap/decode/stream"
	"kafkatap/internal/analysis/track"
	"kafkatap/internal/testkit/kafkatest"
)

func watch(see func(*event.Event)) *kafkatest.Scene {
	return kafkatest.NewScene(decode.New(track.New(event.Func(see), track.Options{}).Handler(), decode.Options{}))
}

// exchanges plays a conversation, and returns each exchange's topics and offsets.
func exchanges(play func(*kafkatest.Scene, *kafkatest.Conversation)) (got []string) {
	s := watch(func(e *event.Event) {
		if e.Kind != event.Exchange {
			return
		}
		line := fmt.Sprint(e.Topics)
		for _, p := range e.Partitions {
			if p.Offset.Known {
				line += fmt.Sprint(" ", p.Offset.Value)
			}
		}
		got = append(got, line)
	})
	play(s, s.Dial("app", first))
	return got
}

func fetchOf(topic string, partitions int32, offset int64) kmsg.FetchRequestTopic {
	asked := kmsg.FetchRequestTopic{Topic: topic}
	for i := range partitions {
		asked.Partitions = append(asked.Partitions, kmsg.FetchRequestTopicPartition{Partition: i, FetchOffset: offset})
	}
	return asked
}

func TestFetchSessions(t *testing.T) {
	fetch := func(c *kafkatest.Conversation, epoch int32, forgotten []kmsg.FetchRequestForgottenTopic, topics ...kmsg.FetchRequestTopic) {
		c.Exchange(&kmsg.FetchRequest{Version: 11, SessionEpoch: epoch, Topics: topics, ForgottenTopics: forgotten},
			&kmsg.FetchResponse{Topics: []kmsg.FetchResponseTopic{{Topic: "a", Partitions: []kmsg.FetchResponseTopicPartition{{PreferredReadReplica: -1}}}}})
	}
	t.Run("a missed request may have moved any offset", func(t *testing.T) {
		got := exchanges(func(_ *kafkatest.Scene, c *kafkatest.Conversation) {
			fetch(c, 0, nil, fetchOf("a", 1, 5), fetchOf("b", 1, 0))
			fetch(c, 1, []kmsg.FetchRequestForgottenTopic{{Topic: "b", Partitions: []int32{0}}})
			fetch(c, 3, nil)
			fetch(c, 4, nil, fetchOf("a", 1, 9))
		})
		if want := []string{"[a b] 5", "[a] 5", "[a]", "[a] 9"}; !slices.Equal(got, want) {
			t.Errorf("got %q, want %q", got, want)
		}
	})
	t.Run("partitions may come and go for ever", func(t *testing.T) {
		const many = 10_000
		paused := kmsg.FetchRequestForgottenTopic{Topic: "b"}
		for i := range int32(many) {
			paused.Partitions = append(paused.Partitions, i)
		}
		got := exchanges(func(_ *kafkatest.Scene, c *kafkatest.Conversation) {
			fetch(c, 0, nil, fetchOf("a", 1, 5))
			for i := range int32(30) {
				fetch(c, 2*i+1, nil, fetchOf("b", many, 0))
				fetch(c, 2*i+2, []kmsg.FetchRequestForgottenTopic{paused})
			}
		})
		if last := got[len(got)-1]; last != "[a] 5" {
			t.Errorf("the session ended as %s", last)
		}
	})
}

func TestAWriteCutShortHasItsResponsesTopics(t *testing.T) {
	got := exchanges(func(s *kafkatest.Scene, c *kafkatest.Conversation) {
		c.Exchange(&kmsg.HeartbeatRequest{}, &kmsg.HeartbeatResponse{})
		frame := kafkatest.RequestFrame(&kmsg.ProduceRequest{Version: 7, Acks: 1, Topics: []kmsg.ProduceRequestTopic{{Topic: "a"}}}, 2, "app")
		c.Data(stream.Dialer, frame[:len(frame)-5], s.Mark())
		c.Gap(stream.Dialer, 5, stream.PacketLoss, s.Mark())
		c.Data(stream.Listener, kafkatest.ResponseFrame(&kmsg.ProduceResponse{Version: 7, Topics: []kmsg.ProduceResponseTopic{{Topic: "a"}}}, 2), s.Mark())
	})
	if want := []string{"[]", "[a]"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

// BenchmarkManyTopics must take the same time for each topic at both sizes.
func BenchmarkManyTopics(b *testing.B) {
	for _, n := range []int{1000, 10_000} {
		create, created := &kmsg.CreateTopicsRequest{Version: 5}, &kmsg.CreateTopicsResponse{}
		ask, unknown := &kmsg.MetadataRequest{Version: 9}, &kmsg.MetadataResponse{}
		for i := range n {
			name := fmt.Sprint("topic-", i)
			create.Topics, created.Topics = append(create.Topics, kmsg.CreateTopicsRequestTopic{Topic: name}), append(created.Topics, kmsg.CreateTopicsResponseTopic{Topic: name})
			ask.Topics, unknown.Topics = append(ask.Topics, kmsg.MetadataRequestTopic{Topic: &name}), append(unknown.Topics, kmsg.MetadataResponseTopic{Topic: &name, ErrorCode: 3})
		}
		b.Run(fmt.Sprint(n), func(b *testing.B) {
			c := watch(func(*event.Event) {}).Dial("app", first)
			for b.Loop() {
				c.Exchange(ask, unknown)
				c.Exchange(create, created)
			}
			b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N*n), "ns/topic")
		})
	}
}
