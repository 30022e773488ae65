package track_test

import (
	"encoding/binary"
	"net/netip"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"

	"kafkatap/decode"
	"kafkatap/decode/event"
	"kafkatap/decode/stream"
	"kafkatap/internal/analysis/track"
	"kafkatap/internal/kafka"
	"kafkatap/internal/testkit/kafkatest"
)

// notable plays a scene, and checks the events at info and above.
func notable(t *testing.T, options track.Options, play func(*kafkatest.Scene), want ...string) {
	t.Helper()
	var got []string
	tracker := track.New(event.Func(func(e *event.Event) {
		if e.Level > event.Debug {
			got = append(got, e.Message())
		}
	}), options)
	play(kafkatest.NewScene(decode.New(tracker.Handler(), decode.Options{})))
	tracker.End()
	if !slices.Equal(got, want) {
		t.Errorf("got:\n%s\nwant:\n%s", strings.Join(got, "\n"), strings.Join(want, "\n"))
	}
}

const first, second = "10.0.0.1:9092", "10.0.0.2:9092"

var twoBrokers = []kmsg.MetadataResponseBroker{{NodeID: 1, Host: "10.0.0.1", Port: 9092}, {NodeID: 2, Host: "10.0.0.2", Port: 9092}}

func describe(c *kafkatest.Conversation, cluster string, brokers []kmsg.MetadataResponseBroker, topicID byte, leader, epoch int32) {
	c.Exchange(&kmsg.MetadataRequest{Version: 12}, &kmsg.MetadataResponse{ClusterID: &cluster, Brokers: brokers, Topics: []kmsg.MetadataResponseTopic{{
		Topic: new("orders"), TopicID: [16]byte{topicID}, Partitions: []kmsg.MetadataResponseTopicPartition{{Leader: leader, LeaderEpoch: epoch}},
	}}})
}

// logLeader fetches a PartitionChangeRecord for partition 0 of the topic with id 1.
func logLeader(s *kafkatest.Scene, c *kafkatest.Conversation, offset int64, leader byte) {
	const maxTimestampAt = 35
	id := [16]byte{1}
	batch := kafkatest.Batch(offset, slices.Concat([]byte{1, 5, 0, 0, 0, 0, 0}, id[:], []byte{1, 1, 4, 0, 0, 0, leader}))
	binary.BigEndian.PutUint64(batch[maxTimestampAt:], uint64(s.Now.UnixMilli()))
	answer := kmsg.NewFetchResponseTopicPartition()
	answer.RecordBatches = batch
	c.Exchange(&kmsg.FetchRequest{Version: 13, Topics: []kmsg.FetchRequestTopic{{TopicID: kafka.MetadataLogID}}},
		&kmsg.FetchResponse{Topics: []kmsg.FetchResponseTopic{{TopicID: kafka.MetadataLogID, Partitions: []kmsg.FetchResponseTopicPartition{answer}}}})
}

func TestLeaders(t *testing.T) {
	t.Run("an older epoch changes nothing", func(t *testing.T) {
		notable(t, track.Options{}, func(s *kafkatest.Scene) {
			c := s.Dial("app", first)
			for _, state := range [][2]int32{{1, 4}, {2, 5}, {1, 4}, {2, 5}, {-1, 5}} {
				describe(c, "a", twoBrokers, 1, state[0], state[1])
			}
		}, "the leader of orders-0 moved from broker 1 to broker 2 (epoch 5)")
	})
	t.Run("a topic made again starts its epochs again", func(t *testing.T) {
		notable(t, track.Options{}, func(s *kafkatest.Scene) {
			c := s.Dial("app", first)
			describe(c, "a", twoBrokers, 1, 1, 9)
			describe(c, "a", twoBrokers, 2, 2, 0)
			describe(c, "a", twoBrokers, 2, 1, 1)
		}, "the leader of orders-0 moved from broker 2 to broker 1 (epoch 1)")
	})
	t.Run("a move that the metadata log repeats raises the epoch once", func(t *testing.T) {
		notable(t, track.Options{}, func(s *kafkatest.Scene) {
			c := s.Dial("app", first)
			describe(c, "a", twoBrokers, 1, 1, 4)
			describe(c, "a", twoBrokers, 1, 2, 5)
			logLeader(s, c, 0, 2)
			logLeader(s, c, 1, 1)
		}, "the leader of orders-0 moved from broker 1 to broker 2 (epoch 5)", "the leader of orders-0 moved from broker 2 to broker 1 (epoch 6)")
	})
	t.Run("two clusters stay apart", func(t *testing.T) {
		notable(t, track.Options{}, func(s *kafkatest.Scene) {
			other := []kmsg.MetadataResponseBroker{{NodeID: 7, Host: "10.9.0.1", Port: 9092}}
			for range 2 {
				describe(s.Dial("app", first), "a", twoBrokers, 1, 1, 1)
				describe(s.Dial("app", "10.9.0.1:9092"), "b", other, 1, 7, 3)
			}
		})
	})
}

func TestBrokersComeAndGo(t *testing.T) {
	moved := []kmsg.MetadataResponseBroker{twoBrokers[0], {NodeID: 2, Host: "10.0.0.9", Port: 9092}}
	otherListener := []kmsg.MetadataResponseBroker{{NodeID: 1, Host: "10.0.0.1", Port: 9094}, {NodeID: 2, Host: "10.0.0.2", Port: 9094}}
	notable(t, track.Options{}, func(s *kafkatest.Scene) {
		c := s.Dial("app", first)
		describe(s.Dial("app", "10.0.0.1:9094"), "a", otherListener, 1, 1, 1)
		for _, brokers := range [][]kmsg.MetadataResponseBroker{twoBrokers, twoBrokers[:1], twoBrokers, moved} {
			s.Wait(time.Minute)
			describe(c, "a", brokers, 1, 1, 1)
		}
		describe(c, "a", twoBrokers, 1, 1, 1) // a stale answer, an instant later
	}, "broker 2 is gone from the cluster", "broker 2 registered", "broker 2 moved from 10.0.0.2:9092 to 10.0.0.9:9092")
}

func TestNormalErrorsWarnOnlyWhenTheyPersist(t *testing.T) {
	loading := func(seconds int) func(*kafkatest.Scene) {
		return func(s *kafkatest.Scene) {
			c := s.Dial("app", first)
			for range seconds + 1 {
				c.Exchange(&kmsg.HeartbeatRequest{Group: "workers"}, &kmsg.HeartbeatResponse{ErrorCode: 14})
				s.Wait(time.Second)
			}
		}
	}
	notable(t, track.Options{}, loading(29))
	notable(t, track.Options{}, loading(30), "10.0.0.1:9092 told app COORDINATOR_LOAD_IN_PROGRESS for group workers on Heartbeat")
}

func TestUnknownTopicIsNormalJustAfterItsCreation(t *testing.T) {
	notable(t, track.Options{}, func(s *kafkatest.Scene) {
		c := s.Dial("app", first)
		c.Exchange(&kmsg.CreateTopicsRequest{Version: 5, Topics: []kmsg.CreateTopicsRequestTopic{{Topic: "fresh", NumPartitions: 1, ReplicationFactor: 1}}},
			&kmsg.CreateTopicsResponse{Topics: []kmsg.CreateTopicsResponseTopic{{Topic: "fresh"}}})
		for range 2 {
			c.Exchange(&kmsg.MetadataRequest{Version: 9}, &kmsg.MetadataResponse{Topics: []kmsg.MetadataResponseTopic{{Topic: new("fresh"), ErrorCode: 3}}})
			s.Wait(10 * time.Second)
		}
	}, "app asked to create topic fresh (num_partitions=1, replication_factor=1): done", "10.0.0.1:9092 told app UNKNOWN_TOPIC_OR_PARTITION for fresh on Metadata")
}

func TestSecretQuotedInAnErrorIsHidden(t *testing.T) {
	notable(t, track.Options{}, func(s *kafkatest.Scene) {
		s.Dial("app", first).Exchange(&kmsg.AlterConfigsRequest{Resources: []kmsg.AlterConfigsRequestResource{{
			ResourceType: kmsg.ConfigResourceTypeBroker, ResourceName: "1", Configs: []kmsg.AlterConfigsRequestResourceConfig{{Name: "ssl.key.password", Value: new("hunter2")}},
		}}}, &kmsg.AlterConfigsResponse{Resources: []kmsg.AlterConfigsResponseResource{{
			ErrorCode: 40, ErrorMessage: new("Invalid value hunter2"), ResourceType: kmsg.ConfigResourceTypeBroker, ResourceName: "1",
		}}})
	}, "10.0.0.1:9092 told app INVALID_CONFIG for 1 on AlterConfigs: Invalid value [redacted]",
		"app asked to alter config broker 1 (configs=[{name=ssl.key.password, value=[redacted]}]): INVALID_CONFIG")
}

func TestFailuresCountOnlyForBrokers(t *testing.T) {
	notable(t, track.Options{}, func(s *kafkatest.Scene) {
		describe(s.Dial("app", first), "a", twoBrokers, 1, 1, 1)
		for _, address := range []string{"10.0.0.2:5432", second} {
			s.Dial("app", address).Close(stream.End{How: stream.Refused}, s.Mark())
		}
	}, "192.0.2.1:40003 could not reach broker 2 at 10.0.0.2:9092: the connection was refused")
}

func TestSearchDomainsAreNotFailures(t *testing.T) {
	lookups := func(answers ...stream.Lookup) func(*kafkatest.Scene) {
		return func(s *kafkatest.Scene) {
			describe(s.Dial("app", first), "a", []kmsg.MetadataResponseBroker{{NodeID: 1, Host: "kafka", Port: 9092}}, 1, 1, 1)
			for _, answer := range answers {
				answer.Client = netip.MustParseAddr("192.0.2.1")
				s.Sink.Note(stream.Note{Lookup: &answer}, s.Mark())
			}
		}
	}
	missing := stream.Lookup{Name: "kafka.shop.svc", Failure: "NXDOMAIN"}
	notable(t, track.Options{}, lookups(missing, stream.Lookup{Name: "kafka.svc", Addrs: []netip.Addr{netip.MustParseAddr("10.0.0.1")}}))
	notable(t, track.Options{}, lookups(missing, stream.Lookup{Name: "kafka", Failure: "NXDOMAIN"}),
		"192.0.2.1 could not reach broker 1 at kafka:9092: its name does not resolve (NXDOMAIN)")
}

func TestSASLWhereThereIsNone(t *testing.T) {
	notable(t, track.Options{}, func(s *kafkatest.Scene) {
		s.Dial("app", first).Exchange(&kmsg.SASLHandshakeRequest{Version: 1, Mechanism: "PLAIN"}, &kmsg.SASLHandshakeResponse{ErrorCode: 34})
	}, "app spoke SASL to 10.0.0.1:9092, which speaks plain Kafka there")
}

func TestASecondLoginOnOneConnection(t *testing.T) {
	notable(t, track.Options{}, func(s *kafkatest.Scene) {
		c, handshake := s.Dial("app", first), &kmsg.SASLHandshakeRequest{Version: 1, Mechanism: "PLAIN"}
		c.Exchange(handshake, &kmsg.SASLHandshakeResponse{})
		c.Exchange(&kmsg.SASLAuthenticateRequest{SASLAuthBytes: []byte("\x00alice\x00secret")}, &kmsg.SASLAuthenticateResponse{})
		c.Exchange(handshake, &kmsg.SASLHandshakeResponse{ErrorCode: 34})
	}, "app logged in to 10.0.0.1:9092 as User:alice with PLAIN", "app failed to log in to 10.0.0.1:9092 with PLAIN: the connection is logged in already, as User:alice")
}

func TestRawTokenRefusedByHangingUp(t *testing.T) {
	notable(t, track.Options{}, func(s *kafkatest.Scene) {
		c := s.Dial("app", first)
		c.Exchange(&kmsg.SASLHandshakeRequest{Mechanism: "PLAIN"}, &kmsg.SASLHandshakeResponse{})
		c.Data(stream.Dialer, kafkatest.Frame([]byte("\x00alice\x00secret")), s.Mark())
		c.HangUp(stream.Listener)
	}, "app failed to log in to 10.0.0.1:9092 as User:alice with PLAIN: the broker hung up")
}

func TestCoordinatorAndController(t *testing.T) {
	notable(t, track.Options{}, func(s *kafkatest.Scene) {
		c := s.Dial("app", first)
		for _, id := range []int32{1, 1, 2} {
			c.Exchange(&kmsg.FindCoordinatorRequest{Version: 2, CoordinatorKey: "workers"}, &kmsg.FindCoordinatorResponse{NodeID: id})
			// Under KRaft this is a random broker.
			c.Exchange(&kmsg.MetadataRequest{Version: 9}, &kmsg.MetadataResponse{ControllerID: id})
		}
	}, "the coordinator of workers moved from broker 1 to broker 2")
}

func TestStreamsGroupAndStaleController(t *testing.T) {
	notable(t, track.Options{}, func(s *kafkatest.Scene) {
		c := s.Dial("app", first)
		c.Exchange(&kmsg.StreamsGroupHeartbeatRequest{Group: "joiner", MemberID: "m"}, &kmsg.StreamsGroupHeartbeatResponse{
			MemberID: "m", MemberEpoch: 1, ActiveTasks: []kmsg.TaskIDs{{SubtopologyID: "0", Partitions: []int32{1, 0}}},
		})
		c.Exchange(&kmsg.UpdateMetadataRequest{ControllerID: 1, ControllerEpoch: 5}, &kmsg.UpdateMetadataResponse{})
		c.Exchange(&kmsg.UpdateMetadataRequest{ControllerID: 3, ControllerEpoch: 9}, &kmsg.UpdateMetadataResponse{ErrorCode: 11})
	}, "group joiner rebalanced to generation 1: app has 0 [0,1]", "10.0.0.1:9092 told app STALE_CONTROLLER_EPOCH on UpdateMetadata")
}

func TestForwardedRequest(t *testing.T) {
	inner := &kmsg.DeleteTopicsRequest{Version: 4, TopicNames: []string{"old"}}
	notable(t, track.Options{}, func(s *kafkatest.Scene) {
		s.Dial("1", first).Exchange(&kmsg.EnvelopeRequest{RequestData: kafkatest.RequestFrame(inner, 9, "ops")[4:]}, &kmsg.EnvelopeResponse{
			ResponseData: kafkatest.ResponseFrame(&kmsg.DeleteTopicsResponse{Version: 4, Topics: []kmsg.DeleteTopicsResponseTopic{{Topic: new("old")}}}, 9)[4:],
		})
	}, "ops asked to delete topic old, forwarded to the controller: done")
}

func TestLimitIsReportedOnceAndIdleStateExpires(t *testing.T) {
	const full = "more than 2 topics and partitions; changes to the others are not followed: raise --max-partitions"
	notable(t, track.Options{MaxPartitions: 2}, func(s *kafkatest.Scene) {
		c := s.Dial("app", first)
		for id := range byte(3) {
			describe(c, "a", twoBrokers, 1+id, 1, 1)
		}
		s.Wait(7 * time.Hour)
		describe(c, "a", twoBrokers, 9, 1, 1)
		describe(c, "a", twoBrokers, 9, 2, 2)
	}, full, "the leader of orders-0 moved from broker 1 to broker 2 (epoch 2)")
}

func TestAClusterWithoutAnIDStaysApart(t *testing.T) {
	for _, ids := range [][2]string{{"", ""}, {"", "b"}, {"a", ""}} {
		notable(t, track.Options{}, func(s *kafkatest.Scene) {
			other := []kmsg.MetadataResponseBroker{{NodeID: 7, Host: "10.9.0.1", Port: 9092}}
			for range 2 {
				describe(s.Dial("app", first), ids[0], twoBrokers, 0, 1, 1)
				describe(s.Dial("app", "10.9.0.1:9092"), ids[1], other, 0, 7, 3)
			}
		})
	}
}

func TestAMisshapenTokenNamesNobody(t *testing.T) {
	for token, want := range map[[2]string]string{
		{"PLAIN", "alice\x00secret\x00"}:                        "app logged in to 10.0.0.1:9092 with PLAIN",
		{"OAUTHBEARER", "n,a=eve\x01auth=Bearer secret\x01k=,"}: "app logged in to 10.0.0.1:9092 as User:eve with OAUTHBEARER",
	} {
		notable(t, track.Options{}, func(s *kafkatest.Scene) {
			c := s.Dial("app", first)
			c.Exchange(&kmsg.SASLHandshakeRequest{Version: 1, Mechanism: token[0]}, &kmsg.SASLHandshakeResponse{})
			c.Exchange(&kmsg.SASLAuthenticateRequest{SASLAuthBytes: []byte(token[1])}, &kmsg.SASLAuthenticateResponse{})
		}, want)
	}
}
