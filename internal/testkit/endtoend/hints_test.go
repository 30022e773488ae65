//go:build integration && linux

package endtoend

import (
	"crypto/rand"
	"errors"
	"fmt"
	"net"
	"strconv"
	"testing"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"kafkatap/internal/testkit/lab"
)

// A client that has missed a leader move asks the wrong broker, which names the
// right one at the end of its response. Kafka's own parser judges what the proxy
// makes of that, when the frame is rewritten whole and when it must keep its length.
func TestLeaderHints(t *testing.T) {
	s := newSite(t)
	topic := s.createTopic(t, "hints", 1)
	value := make([]byte, 500_000)
	must(rand.Read(value))
	check(s.admin.ProduceSync(patiently(t), &kgo.Record{Topic: topic, Value: value}).FirstErr())
	id := must(s.describe(t.Context(), 1, topic)).TopicID

	var args []string
	var want string
	for _, tc := range []struct {
		host string
		port lab.Port
		fits bool
	}{
		{"127.0.0.10", lab.Plaintext, true},   // as long as the broker's
		{"127.0.0.1", lab.Unresolvable, true}, // shorter, so padded
		{"127.0.0.100", lab.Plaintext, false},
	} {
		proxy := s.proxy(t, listenAddress(tc.host), tc.port, "--dial-map", "kafka-1.invalid="+s.Host(1))
		first, second := proxy.await(`broker 1 .* is served at (\S+)`), proxy.await(`broker 2 .* is served at (\S+)`)
		c := must(s.host.Dial("tcp", first))
		for _, large := range []bool{false, true} {
			for _, req := range []kmsg.Request{strayFetch(id, large), strayProduce(id, large)} {
				var frame []byte
				eventually(t, func() (err error) {
					frame, err = askWrongBroker(c, req, large)
					return err
				})
				api := kmsg.NameForKey(req.Key())
				args = append(args, api, strconv.Itoa(int(req.GetVersion())), writeFile(t, string(frame)))
				want += api
				if tc.fits || !large {
					want += " " + second
				}
				want += "\n"
			}
		}
		c.Close()
		proxy.stop()
		expectAllDecoded(t, proxy.events())
	}
	if got := run(t, s.tool("", "testdata/Hints.java", args...)); got != want {
		t.Errorf("Kafka's parser finds:\n%swant:\n%s", got, want)
	}
}

func TestLeaderHintsToAShareConsumer(t *testing.T) {
	s := newSite(t)
	id := must(s.describe(t.Context(), 1, s.createTopic(t, "shared", 1))).TopicID
	proxy := s.proxy(t, listenAddress("127.0.0.1"), lab.Plaintext)
	first, second := proxy.await(`broker 1 .* is served at (\S+)`), proxy.await(`broker 2 .* is served at (\S+)`)
	c := must(s.host.Dial("tcp", first))
	defer c.Close()
	eventually(t, func() error {
		resp, _, err := exchange[*kmsg.ShareFetchResponse](c, "stray", &kmsg.ShareFetchRequest{
			Version: 1, GroupID: new(unique("sharers")), MemberID: new("AAAAAAAAAAAAAAAAAAAAAg"), MaxWaitMillis: 100, MaxBytes: 1 << 20, MaxRecords: 1, BatchSize: 1,
			Topics: []kmsg.ShareFetchRequestTopic{{TopicID: id, Partitions: []kmsg.ShareFetchRequestTopicPartition{{Partition: 1}}}},
		})
		if err != nil || len(resp.NodeEndpoints) != 1 {
			return errors.Join(err, fmt.Errorf("no leader is named in %+v", resp))
		}
		if hint := resp.NodeEndpoints[0]; fmt.Sprint(hint.Host, ":", hint.Port) != second {
			t.Errorf("the leader is at %s:%d, want %s", hint.Host, hint.Port, second)
		}
		return nil
	})
}

func askWrongBroker(c net.Conn, req kmsg.Request, large bool) ([]byte, error) {
	resp, frame, err := exchange[kmsg.Response](c, "stray", req)
	if err != nil {
		return nil, err
	}
	refused := false
	switch resp := resp.(type) {
	case *kmsg.FetchResponse:
		for _, p := range resp.Topics[0].Partitions {
			refused = refused || p.ErrorCode == kerr.NotLeaderForPartition.Code && p.CurrentLeader.LeaderID == 2
		}
	case *kmsg.ProduceResponse:
		for _, p := range resp.Topics[0].Partitions {
			refused = refused || p.ErrorCode == kerr.NotLeaderForPartition.Code && p.CurrentLeader.LeaderID == 2
		}
	}
	// No read of the proxy's takes a large frame whole.
	if !refused || large != (len(frame) > 128<<10) {
		return nil, fmt.Errorf("a %s response of %d bytes; names broker 2: %v", kmsg.NameForKey(req.Key()), len(frame), refused)
	}
	return frame, nil
}

// strayFetch asks for broker 2's partition and, to be large, for broker 1's.
func strayFetch(id [16]byte, large bool) kmsg.Request {
	req, p := kmsg.NewPtrFetchRequest(), kmsg.NewFetchRequestTopicPartition()
	req.Version, p.PartitionMaxBytes = 17, 1<<20
	req.Topics = []kmsg.FetchRequestTopic{{TopicID: id}}
	if large {
		req.Topics[0].Partitions = append(req.Topics[0].Partitions, p)
	}
	p.Partition = 1
	req.Topics[0].Partitions = append(req.Topics[0].Partitions, p)
	return req
}

// strayProduce writes to broker 2's partition and, to be large, to many that do not exist.
func strayProduce(id [16]byte, large bool) kmsg.Request {
	record := kmsg.Record{Length: 6}
	batch := kmsg.RecordBatch{Magic: 2, ProducerID: -1, NumRecords: 1, Records: record.AppendTo(nil)}
	batch.Length = int32(len(batch.AppendTo(nil)) - 12)
	topic := kmsg.ProduceRequestTopic{TopicID: id, Partitions: []kmsg.ProduceRequestTopicPartition{{Partition: 1, Records: batch.AppendTo(nil)}}}
	for p := int32(partitions); large && p < 5000; p++ {
		topic.Partitions = append(topic.Partitions, kmsg.ProduceRequestTopicPartition{Partition: p, Records: batch.AppendTo(nil)})
	}
	return &kmsg.ProduceRequest{Version: 13, Acks: 1, TimeoutMillis: 30000, Topics: []kmsg.ProduceRequestTopic{topic}}
}
