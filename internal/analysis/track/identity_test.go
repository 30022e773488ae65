package track_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"

	"kafkatap/decode/event"
	"kafkatap/decode/stream"
	"kafkatap/internal/testkit/kafkatest"
)

func TestStateCanGoBack(t *testing.T) {
	// answer is what one of two brokers says of orders-0, some seconds later.
	type answer struct{ seconds, from, topicID, leader, epoch int }
	const recreated = "topic orders was recreated"
	for name, c := range map[string]struct {
		answers []answer
		want    []string
	}{
		"a broker goes back on its word":  {[]answer{{0, 1, 0, 1, 7}, {1, 1, 0, 2, 5}}, []string{"1@7", recreated, "2@5"}},
		"another broker starts again":     {[]answer{{0, 1, 0, 1, 7}, {1, 2, 0, 2, 0}, {5, 2, 0, 2, 0}}, []string{"1@7", recreated, "2@0"}},
		"but not for long":                {[]answer{{0, 1, 0, 1, 7}, {1, 2, 0, 2, 0}, {4, 2, 0, 2, 0}}, []string{"1@7"}},
		"and is contradicted":             {[]answer{{0, 1, 0, 1, 7}, {1, 2, 0, 2, 0}, {4, 1, 0, 1, 7}, {4, 2, 0, 2, 0}}, []string{"1@7"}},
		"a broker that is cut off trails": {[]answer{{0, 1, 0, 1, 7}, {1, 2, 0, 2, 6}, {60, 2, 0, 2, 6}}, []string{"1@7"}},
		"as far as the first epoch":       {[]answer{{0, 2, 0, 2, 0}, {1, 1, 0, 1, 3}, {1, 2, 0, 2, 0}, {60, 2, 0, 2, 0}}, []string{"2@0", "1@3"}},
		"another leader in epoch 0":       {[]answer{{0, 1, 0, 1, 0}, {1, 1, 0, 2, 0}, {5, 1, 0, 2, 0}}, []string{"1@0", "2@0"}},
		"a new id":                        {[]answer{{0, 1, 1, 1, 7}, {1, 1, 2, 2, 0}}, []string{"1@7", recreated, "2@0"}},
		"restored metadata":               {[]answer{{0, 1, 1, 1, 7}, {1, 1, 1, 2, 3}, {5, 2, 1, 2, 3}}, []string{"1@7", "2@3"}},
	} {
		t.Run(name, func(t *testing.T) {
			got := told{describe: leadersAndRecreations}
			s := watch(got.add)
			conns := map[int]*kafkatest.Conversation{1: s.Dial("app", first), 2: s.Dial("app", second)}
			for _, a := range c.answers {
				s.Wait(time.Duration(a.seconds) * time.Second)
				describe(conns[a.from], "a", twoBrokers, byte(a.topicID), int32(a.leader), int32(a.epoch))
			}
			got.expect(t, c.want...)
		})
	}
}

func TestATopicSeenByIDAndByNameIsOneTopic(t *testing.T) {
	got := told{describe: leadersAndRecreations}
	s := watch(got.add)
	logLeader(s, s.Dial("broker", first), 0, 1)
	c := s.Dial("app", first)
	s.Wait(time.Minute)
	describe(c, "a", twoBrokers, 0, 2, 7)
	describe(c, "a", twoBrokers, 1, 2, 7)
	got.expect(t, "1@0", "2@7")
}

func leadersAndRecreations(e *event.Event) string {
	switch {
	case e.State == event.StateRecreated:
		return e.Message()
	case e.Leader.Known:
		return fmt.Sprintf("%d@%d", e.Leader.Value, e.LeaderEpoch.Value)
	}
	return ""
}

func write(c *kafkatest.Conversation, partition int32) {
	c.Exchange(&kmsg.ProduceRequest{Version: 9, Acks: 1, Topics: []kmsg.ProduceRequestTopic{{
		Topic: "other", Partitions: []kmsg.ProduceRequestTopicPartition{{Partition: partition}},
	}}}, &kmsg.ProduceResponse{})
}

func TestAnotherClusterAnswers(t *testing.T) {
	other := []kmsg.MetadataResponseBroker{{NodeID: 7, Host: "10.9.0.1", Port: 9092}, {NodeID: 8, Host: "10.9.0.2", Port: 9092}}
	t.Run("at an address that it does not advertise", func(t *testing.T) {
		got := told{describe: func(e *event.Event) string {
			return brokerOfEachWrite(e) + messagesOf(event.ClusterChange, event.BrokerChange)(e)
		}}
		s := watch(got.add)
		old := s.Dial("app", second)
		describe(old, "a", twoBrokers, 1, 1, 1)
		s.Wait(time.Minute)
		strayed := s.DialName("app", "bootstrap:9092", second)
		describe(strayed, "b", other, 2, 7, 1)
		write(strayed, 0)
		write(old, 1)
		got.expect(t, "app reached cluster b at bootstrap:9092, in place of cluster a", "partition 0: 10.0.0.2:9092 of b", "partition 1: broker 2 of a")
	})
	t.Run("behind a bootstrap name", func(t *testing.T) {
		got := told{describe: messagesOf(event.ClusterChange, event.BrokerChange)}
		s := watch(got.add)
		describe(s.DialName("app", "bootstrap:9092", "10.5.0.1:9092"), "a", twoBrokers, 1, 1, 1)
		describe(s.DialName("app", "bootstrap:9092", "10.5.0.2:9092"), "b", other, 2, 7, 1)
		got.expect(t, "app reached cluster b at bootstrap:9092, in place of cluster a")
	})
	t.Run("not where the first was only a guess", func(t *testing.T) {
		got := told{describe: messagesOf(event.ClusterChange)}
		s := watch(got.add)
		describe(s.Dial("app", first), "a", twoBrokers, 1, 1, 1)
		c := s.Dial("mirror", "10.9.0.1:9092")
		c.Exchange(&kmsg.FindCoordinatorRequest{CoordinatorKey: "g"}, &kmsg.FindCoordinatorResponse{NodeID: 7, Host: "10.9.0.1", Port: 9092})
		describe(c, "b", other, 2, 7, 1)
		got.expect(t)
	})
}

func TestBrokersBehindOneAddress(t *testing.T) {
	const ingress = "10.9.9.9:8443"
	for name, advertisedPort := range map[string]int32{"as advertised": 8443, "after the port was translated": 443} {
		t.Run(name, func(t *testing.T) {
			got := told{describe: func(e *event.Event) string {
				return brokerOfEachWrite(e) + messagesOf(event.ConnectionFailed)(e)
			}}
			s := watch(got.add)
			dial := func(serverName string) *kafkatest.Conversation {
				c := s.Dial("app", ingress)
				c.Note(stream.Note{TLS: &stream.TLS{ServerName: serverName, Answered: true, Decrypted: true}}, s.Mark())
				return c
			}
			bootstrap := dial("bootstrap.example")
			describe(bootstrap, "a", []kmsg.MetadataResponseBroker{
				{NodeID: 1, Host: "B1.example", Port: advertisedPort}, {NodeID: 2, Host: "b2.example", Port: advertisedPort},
			}, 1, 1, 1)
			write(dial("b1.example"), 1)
			write(bootstrap, 0)
			write(dial("b2.example"), 2)
			s.Dial("app", ingress).Close(stream.End{How: stream.Refused}, s.Mark())
			got.expect(t, "partition 1: broker 1 of a", "partition 0: "+ingress+" of a", "partition 2: broker 2 of a",
				"192.0.2.1:40004 could not reach "+ingress+": the connection was refused")
		})
	}
}

func TestANameIdentifiesItsOwnAddress(t *testing.T) {
	got := told{describe: messagesOf(event.ConnectionFailed)}
	s := watch(got.add)
	describe(s.DialName("app", "b2:9092", second), "a", []kmsg.MetadataResponseBroker{{NodeID: 1, Host: "b1", Port: 9092}, {NodeID: 2, Host: "b2", Port: 9092}}, 1, 1, 1)
	s.Dial("app", second).Close(stream.End{How: stream.Refused}, s.Mark())
	got.expect(t, "192.0.2.1:40002 could not reach broker 2 at b2:9092: the connection was refused")
}
