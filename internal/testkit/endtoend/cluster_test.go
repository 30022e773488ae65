//go:build integration && linux

package endtoend

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net"
	"os"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"kafkatap/internal/kafka/wire"
	"kafkatap/internal/testkit/lab"
)

// shared is the one cluster. Tests take turns with it, and leave it whole.
var shared *lab.Cluster

var startShared = sync.OnceValue(func() (err error) {
	shared, err = lab.Start(lab.Options{Secure: true, Namespaces: true, Properties: []string{"min.insync.replicas=2"}})
	return err
})

// site is the cluster, and the host beside it on which kafkatap runs.
type site struct {
	*lab.Cluster
	host  namespace
	admin *kgo.Client
}

func newSite(t *testing.T) *site {
	if err := startShared(); err != nil {
		t.Fatal(err)
	}
	s := &site{Cluster: shared, host: namespace("/run/netns/" + shared.ClientNamespace)}
	s.admin = newClient(t, s.host, s.Bootstrap(lab.Plaintext), kgo.ClientID("admin"))
	return s
}

var serial atomic.Int32

// unique keeps apart the topics and groups of repeated runs.
func unique(name string) string { return fmt.Sprintf("%s-%d", name, serial.Add(1)) }

// listenAddress leaves room for the brokers' ports, and stays below the ephemeral ones.
func listenAddress(host string) string {
	return net.JoinHostPort(host, strconv.Itoa(20000+int(serial.Add(1))%1000*10))
}

// proxy starts `kafkatap proxy` for one of the cluster's listeners.
func (s *site) proxy(t *testing.T, listen string, port lab.Port, flags ...string) *process {
	t.Helper()
	argv := []string{kafkatap, "proxy", "-o", "json", "--listen", listen, "-b", s.Bootstrap(port), "--dial-timeout", "1m"}
	p := start(t, s.host.command(append(argv, flags...)...))
	p.await("listening on")
	return p
}

func newClient(t *testing.T, ns namespace, bootstrap string, options ...kgo.Opt) *kgo.Client {
	client := must(kgo.NewClient(append([]kgo.Opt{
		kgo.SeedBrokers(strings.Split(bootstrap, ",")...), kgo.Dialer(ns.DialContext),
		kgo.RecordPartitioner(kgo.ManualPartitioner()), kgo.ProducerLinger(0), kgo.UnknownTopicRetries(-1),
		kgo.MetadataMinAge(250 * time.Millisecond), kgo.FetchMaxWait(250 * time.Millisecond),
		kgo.RetryBackoffFn(func(int) time.Duration { return 250 * time.Millisecond }),
		kgo.RequestRetries(1000), kgo.RetryTimeout(waitLimit), kgo.DisableClientMetrics(),
	}, options...)...))
	t.Cleanup(client.Close)
	return client
}

func (ns namespace) dialTLS(config *tls.Config) kgo.Opt {
	return kgo.Dialer(func(ctx context.Context, network, address string) (net.Conn, error) {
		c, err := ns.DialContext(ctx, network, address)
		if err != nil {
			return nil, err
		}
		named := config.Clone()
		named.ServerName, _, _ = net.SplitHostPort(address)
		return tls.Client(c, named), nil
	})
}

func trusting(caFile string) *tls.Config {
	config := &tls.Config{RootCAs: x509.NewCertPool()}
	config.RootCAs.AppendCertsFromPEM(must(os.ReadFile(caFile)))
	return config
}

func patiently(t *testing.T) context.Context {
	ctx, cancel := context.WithTimeout(t.Context(), waitLimit)
	t.Cleanup(cancel)
	return ctx
}

const partitions = 3

// createTopic has broker N+1 lead partition N, with that many replicas.
func (s *site) createTopic(t *testing.T, name string, replicas int) string {
	t.Helper()
	topic := kmsg.CreateTopicsRequestTopic{Topic: unique(name), NumPartitions: -1, ReplicationFactor: -1}
	for p := range int32(partitions) {
		topic.ReplicaAssignment = append(topic.ReplicaAssignment, kmsg.CreateTopicsRequestTopicReplicaAssignment{Partition: p, Replicas: ledBy(p + 1)[:replicas]})
	}
	eventually(t, func() error {
		resp, err := (&kmsg.CreateTopicsRequest{TimeoutMillis: 30000, Topics: []kmsg.CreateTopicsRequestTopic{topic}}).RequestWith(t.Context(), s.admin)
		if err != nil || resp.Topics[0].ErrorCode == kerr.TopicAlreadyExists.Code {
			return err
		}
		return kerr.ErrorForCode(resp.Topics[0].ErrorCode)
	})
	s.awaitInSync(t, topic.Topic)
	return topic.Topic
}

func ledBy(leader int32) []int32 { return []int32{leader, leader%3 + 1, (leader+1)%3 + 1} }

func (s *site) describe(ctx context.Context, broker int, topic string) (kmsg.MetadataResponseTopic, error) {
	resp, err := (&kmsg.MetadataRequest{Topics: []kmsg.MetadataRequestTopic{{Topic: &topic}}}).RequestWith(ctx, s.admin.Broker(broker))
	if err != nil {
		return kmsg.MetadataResponseTopic{}, err
	}
	slices.SortFunc(resp.Topics[0].Partitions, func(a, b kmsg.MetadataResponseTopicPartition) int { return int(a.Partition - b.Partition) })
	return resp.Topics[0], kerr.ErrorForCode(resp.Topics[0].ErrorCode)
}

// awaitInSync waits until every broker knows all of a topic's replicas to be in sync.
func (s *site) awaitInSync(t *testing.T, topic string) {
	t.Helper()
	for broker := 1; broker <= 3; broker++ {
		eventually(t, func() error {
			state, err := s.describe(t.Context(), broker, topic)
			for _, p := range state.Partitions {
				if p.Leader < 0 || len(p.ISR) < len(p.Replicas) {
					return fmt.Errorf("%s-%d has leader %d and ISR %v", topic, p.Partition, p.Leader, p.ISR)
				}
			}
			return err
		})
	}
}

// moveLeader hands partition 0 to another broker, and returns both.
func (s *site) moveLeader(t *testing.T, topic string) (from, to int32) {
	t.Helper()
	s.awaitInSync(t, topic)
	leader := func() int32 { return must(s.describe(t.Context(), 1, topic)).Partitions[0].Leader }
	from = leader()
	to = from%3 + 1
	reassign := &kmsg.AlterPartitionAssignmentsRequest{TimeoutMillis: 30000, Topics: []kmsg.AlterPartitionAssignmentsRequestTopic{
		{Topic: topic, Partitions: []kmsg.AlterPartitionAssignmentsRequestTopicPartition{{Replicas: ledBy(to)}}},
	}}
	elect := &kmsg.ElectLeadersRequest{TimeoutMillis: 30000, Topics: []kmsg.ElectLeadersRequestTopic{{Topic: topic, Partitions: []int32{0}}}}
	eventually(t, func() error {
		if leader() == to {
			return nil
		}
		_, reassignErr := s.admin.Request(t.Context(), reassign)
		_, electErr := s.admin.Request(t.Context(), elect)
		return errors.Join(fmt.Errorf("broker %d does not lead %s-0", to, topic), reassignErr, electErr)
	})
	return from, to
}

// takeDown ends a broker, and returns what brings it back. A failing test does that too.
func (s *site) takeDown(t *testing.T, id int, how func(id int) error) (restart func()) {
	restart = sync.OnceFunc(func() {
		if err := s.StartBroker(id); err != nil {
			t.Error(err)
		}
	})
	t.Cleanup(restart)
	if err := how(id); err != nil {
		t.Fatal(err)
	}
	return restart
}

// roundTrip writes a record to each partition, and reads them back.
func roundTrip(t *testing.T, client *kgo.Client, topic string) {
	t.Helper()
	ctx, value := patiently(t), unique("record")
	offsets := map[int32]kgo.Offset{}
	var records []*kgo.Record
	for p := range int32(partitions) {
		records = append(records, &kgo.Record{Topic: topic, Partition: p, Value: []byte(value)})
	}
	if err := client.ProduceSync(ctx, records...).FirstErr(); err != nil {
		t.Fatal(err)
	}
	for _, r := range records {
		offsets[r.Partition] = kgo.NewOffset().At(r.Offset)
	}
	client.AddConsumePartitions(map[string]map[int32]kgo.Offset{topic: offsets})
	for len(offsets) > 0 {
		fetches := client.PollFetches(ctx)
		if ctx.Err() != nil {
			t.Fatalf("%d records did not come back", len(offsets))
		}
		fetches.EachRecord(func(r *kgo.Record) {
			if string(r.Value) == value {
				delete(offsets, r.Partition)
			}
		})
	}
}

// exchange makes one request with no client library to retry or reconnect, and
// also returns the response's frame.
func exchange[R kmsg.Response](c net.Conn, clientID string, req kmsg.Request) (resp R, frame []byte, err error) {
	if err = c.SetDeadline(time.Now().Add(waitLimit)); err != nil {
		return resp, nil, err
	}
	if _, err = c.Write(wire.EncodeRequest(req, 1, clientID)); err != nil {
		return resp, nil, err
	}
	if frame, err = wire.ReadResponse(c); err != nil {
		return resp, nil, err
	}
	resp = req.ResponseKind().(R)
	return resp, frame, wire.DecodeResponse(frame, resp)
}

// askBrokers fails unless a Metadata request is answered.
func askBrokers(c net.Conn, clientID string) error {
	_, _, err := exchange[*kmsg.MetadataResponse](c, clientID, &kmsg.MetadataRequest{Version: 12, Topics: []kmsg.MetadataRequestTopic{}})
	return err
}
