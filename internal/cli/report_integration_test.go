//go:build integration

package cli

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"kafkatap/decode/event"
	"kafkatap/internal/output/report"
	"kafkatap/internal/testkit/lab"
)

func TestProbeAgreesWithKafkasTools(t *testing.T) {
	cluster := lab.New(t, lab.Options{Brokers: 2, Secure: true, Properties: []string{
		"offsets.topic.replication.factor=1", "share.coordinator.state.topic.replication.factor=1", "share.coordinator.state.topic.min.isr=1",
		"share.coordinator.state.topic.num.partitions=1",
	}})
	bootstrap := cluster.Addr(1, lab.Plaintext)
	client := seedOrders(t, bootstrap, 2)
	joinNewerGroups(t, client)
	tool := func(class string, args ...string) string {
		out, err := cluster.RunTool(t.Context(), class, append(args, "--bootstrap-server", bootstrap)...)
		if err != nil {
			t.Fatal(err)
		}
		return out
	}
	// The share group makes the cluster create a topic, some time after it joined.
	retryForAMinute(t, func() error {
		topics := askReport(t, bootstrap).Topics
		if !slices.ContainsFunc(topics, func(topic *report.Topic) bool {
			return topic.Topic == "__share_group_state" && len(topic.Partitions) == 1 && topic.Partitions[0].HighWatermark.Known
		}) {
			return errors.New("the share groups' topic has no working leader")
		}
		return nil
	})
	r := askReport(t, bootstrap)
	if len(r.Findings) > 0 || len(r.Summary.Notes) > 0 {
		t.Errorf("a healthy cluster has %d findings, and the notes %q", len(r.Findings), r.Summary.Notes)
	}
	var types []string
	for _, g := range r.Groups {
		types = append(types, fmt.Sprint(g.Group, " ", g.GroupType, " ", len(g.Members)))
	}
	if got := strings.Join(types, ", "); got != "billing classic 1, newer consumer 1, queue share 1, stream streams 1" {
		t.Errorf("groups: %s", got)
	}

	var partitions, offsets []string
	for _, topic := range r.Topics {
		for _, p := range topic.Partitions {
			partitions = append(partitions, fmt.Sprintf("%s %d %d %v %v", topic.Topic, p.Partition, p.Leader.Value, p.Replicas, p.ISR))
		}
	}
	for _, o := range r.Groups[0].Offsets {
		offsets = append(offsets, fmt.Sprintf("%s %d %d %d %d %s", o.Topic, o.Partition, o.Committed.Value, o.HighWatermark.Value, o.Lag.Value, o.Owners))
	}
	agreesWithTool(t, partitions, tool("TopicCommand", "--describe"),
		`Topic: (\S+)\tPartition: (\d+)\tLeader: (\d+)\tReplicas: (\S+)\tIsr: (\S+)`, "$1 $2 $3 [$4] [$5]")
	agreesWithTool(t, offsets, tool("consumer.group.ConsumerGroupCommand", "--describe", "--group", "billing"),
		`billing +(\S+) +(\d+) +(\d+) +(\d+) +(\d+) +\S+ +\S+ +(\S+)`, "$1 $2 $3 $4 $5 [$6]")
	if got, want := runCommand(t, nil, "versions", "-b", bootstrap), tool("BrokerApiVersionsCommand"); !slices.Equal(brokerBlocks(got.stdout), brokerBlocks(want)) {
		t.Errorf("versions gave\n%s%s\nand Kafka's tool\n%s", got.stdout, got.stderr, want)
	}

	t.Run("TLS and SASL", func(t *testing.T) { probeSecureListeners(t, cluster) })
	t.Run("an advertised address that does not work", func(t *testing.T) {
		closed, from := cluster.Host(2)+":1", cluster.Addr(1, lab.Unresolvable)
		reachFirst := "--dial-map=kafka-1.invalid=" + cluster.Host(1)
		r := askReport(t, from, reachFirst, "--dial-map=kafka-2.invalid:9096="+closed)
		if r.Brokers[0].State != "answering" || r.Brokers[1].State != "unreachable" || !r.HasFinding(event.Error) {
			t.Errorf("the brokers are %s and %s, with %d findings", r.Brokers[0].State, r.Brokers[1].State, len(r.Findings))
		}
		got := runCommand(t, nil, "versions", "-b", from, reachFirst, "--dial-map=kafka-2.invalid="+cluster.Host(2))
		if strings.Count(got.stdout, ".invalid:9096 (id: ") != 2 || strings.Contains(got.stdout, "ERROR") {
			t.Errorf("%+v", got)
		}
	})
	t.Run("a reassignment under way", func(t *testing.T) { probeReassignment(t, cluster, client) })
}

// probeReassignment moves a few megabytes at a byte a second.
func probeReassignment(t *testing.T, cluster *lab.Cluster, client *kgo.Client) {
	create := kmsg.NewPtrCreateTopicsRequest()
	create.Topics = []kmsg.CreateTopicsRequestTopic{{
		Topic: "moving", NumPartitions: -1, ReplicationFactor: -1, ReplicaAssignment: []kmsg.CreateTopicsRequestTopicReplicaAssignment{{Replicas: []int32{1}}},
		Configs: []kmsg.CreateTopicsRequestTopicConfig{{Name: "follower.replication.throttled.replicas", Value: new("*")}, {Name: "compression.type", Value: new("uncompressed")}},
	}}
	throttle := &kmsg.IncrementalAlterConfigsRequest{Resources: []kmsg.IncrementalAlterConfigsRequestResource{{
		ResourceType: kmsg.ConfigResourceTypeBroker, ResourceName: "2",
		Configs: []kmsg.IncrementalAlterConfigsRequestResourceConfig{{Name: "follower.replication.throttled.rate", Value: new("1")}},
	}}}
	move := kmsg.NewPtrAlterPartitionAssignmentsRequest()
	move.Topics = []kmsg.AlterPartitionAssignmentsRequestTopic{{Topic: "moving", Partitions: []kmsg.AlterPartitionAssignmentsRequestTopicPartition{{Replicas: []int32{2}}}}}
	send := func(request kmsg.Request) error {
		_, err := client.Request(t.Context(), request)
		return err
	}
	err := cmp.Or(send(create), send(throttle))
	for range 20 {
		err = cmp.Or(err, client.ProduceSync(t.Context(), &kgo.Record{Topic: "moving", Value: make([]byte, 900_000)}).FirstErr())
	}
	if err := cmp.Or(err, send(move)); err != nil {
		t.Fatal(err)
	}
	retryForAMinute(t, func() error {
		got := runCommand(t, nil, "report", "-b", cluster.Addr(1, lab.Plaintext), "--fail-on", "info")
		if got.code != exitDone || !strings.Contains(got.stdout, "reassigning +2 -1") {
			return errors.New(got.stdout)
		}
		return nil
	})
}

func probeSecureListeners(t *testing.T, cluster *lab.Cluster) {
	login := "security.protocol=SASL_SSL\nsasl.mechanism=SCRAM-SHA-512\nsasl.username=" + lab.User + "\n"
	trust := "ssl.ca.location=" + cluster.Path("ca.pem") + "\n"
	for _, c := range []struct {
		port                  lab.Port
		properties, complaint string
	}{
		{lab.SASLTLS, login + trust + "sasl.password=" + lab.Password, ""},
		{lab.SASLTLS, login + trust + "sasl.password=not-the-password", "refused the user name or password"},
		{lab.SASLTLS, login + "sasl.password=" + lab.Password, "not a trusted CA"},
		{lab.SASL, "security.protocol=PLAINTEXT", "login"},
		{lab.TLS, "security.protocol=PLAINTEXT", "TLS"},
	} {
		path := filepath.Join(t.TempDir(), "client.properties")
		if err := os.WriteFile(path, []byte(c.properties), 0o600); err != nil {
			t.Fatal(err)
		}
		got := runCommand(t, nil, "report", "-b", cluster.Addr(1, c.port), "--command-config", path, "--fail-on", "info")
		if works := got.code == exitDone && strings.Contains(got.stdout, "orders-2"); works != (c.complaint == "") ||
			!works && (got.code != exitFailed || !strings.Contains(got.stderr, c.complaint)) || strings.Contains(got.stdout+got.stderr, "-password") {
			t.Errorf("port %d, expecting %q: %+v", c.port, c.complaint, got)
		}
	}
}

func TestProbeFindsAnOpenTransaction(t *testing.T) {
	cluster := lab.New(t, lab.Options{Brokers: 1, Properties: []string{
		"transaction.state.log.replication.factor=1", "transaction.state.log.min.isr=1", "transaction.state.log.num.partitions=1",
	}})
	bootstrap := cluster.Addr(1, lab.Plaintext)
	seedOrders(t, bootstrap, 1)
	client, err := kgo.NewClient(kgo.SeedBrokers(bootstrap), kgo.RecordPartitioner(kgo.ManualPartitioner()),
		kgo.TransactionalID("stuck"), kgo.TransactionTimeout(5*time.Minute))
	if err != nil {
		t.Fatal(err)
	}
	defer client.Close()
	if err := cmp.Or(client.BeginTransaction(), client.ProduceSync(t.Context(), &kgo.Record{Topic: "orders", Partition: 1}).FirstErr()); err != nil {
		t.Fatal(err)
	}
	got := runCommand(t, nil, "report", "-b", bootstrap).stdout
	for _, row := range []string{`stuck +open .* 5 min +orders-1 at 20\n`, `billing +orders-1 +4 +21 +20 +17 `} {
		if !regexp.MustCompile(row).MatchString(got) {
			t.Errorf("no %s in\n%s", row, got)
		}
	}
}

func TestProbeAsksAZooKeeperCluster(t *testing.T) {
	cluster := lab.New(t, lab.Options{Version: "2.8.2", Brokers: 1})
	bootstrap := cluster.Addr(1, lab.Plaintext)
	seedOrders(t, bootstrap, 1)
	r := askReport(t, bootstrap)
	if len(r.Findings) > 0 || len(r.Summary.Notes) > 0 || len(r.Groups) != 1 || !r.Groups[0].Lag.Is(60-3*4) || len(r.Groups[0].Members) != 1 {
		t.Errorf("%+v", runCommand(t, nil, "report", "-b", bootstrap))
	}
	got := runCommand(t, nil, "versions", "-b", bootstrap).stdout
	if !strings.Contains(got, "\tProduce(0): 0 to 9 [usable: 9],\n") || !strings.Contains(got, "\tShareFetch(78): UNSUPPORTED,\n") {
		t.Error(got)
	}
}

func askReport(t *testing.T, bootstrap string, flags ...string) (r report.Report) {
	t.Helper()
	got := runCommand(t, nil, append([]string{"report", "-o", "json", "-b", bootstrap}, flags...)...)
	if err := json.Unmarshal([]byte(got.stdout), &r); err != nil || got.code != exitDone {
		t.Fatalf("%v: %+v", err, got)
	}
	return r
}

// agreesWithTool compares rows with what a pattern finds in a tool's output.
func agreesWithTool(t *testing.T, rows []string, output, pattern, template string) {
	t.Helper()
	var want []string
	re := regexp.MustCompile(pattern)
	for _, match := range re.FindAllString(output, -1) {
		want = append(want, strings.ReplaceAll(re.ReplaceAllString(match, template), ",", " "))
	}
	slices.Sort(want)
	slices.Sort(rows)
	if len(want) == 0 || !slices.Equal(rows, want) {
		t.Errorf("the report has\n%s\nand Kafka's tool\n%s", strings.Join(rows, "\n"), output)
	}
}

func retryForAMinute(t *testing.T, attempt func() error) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); ; time.Sleep(200 * time.Millisecond) {
		if err := attempt(); err == nil {
			return
		} else if time.Now().After(deadline) {
			t.Fatal(err)
		}
	}
}

// seedOrders writes 10, 20 and 30 records to orders, and leaves a member in
// the group billing that has committed offset 4 of each partition.
func seedOrders(t *testing.T, bootstrap string, replicas int16) *kgo.Client {
	client, err := kgo.NewClient(kgo.SeedBrokers(bootstrap), kgo.ClientID("biller"), kgo.RecordPartitioner(kgo.ManualPartitioner()),
		kgo.ConsumerGroup("billing"), kgo.DisableAutoCommit(), kgo.MetadataMinAge(100*time.Millisecond))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(client.Close)
	create := kmsg.NewPtrCreateTopicsRequest()
	create.Topics = []kmsg.CreateTopicsRequestTopic{{Topic: "orders", NumPartitions: 3, ReplicationFactor: replicas}}
	if _, err := create.RequestWith(t.Context(), client); err != nil {
		t.Fatal(err)
	}
	var records, commits []*kgo.Record
	for partition := range int32(3) {
		for range 10 * (partition + 1) {
			records = append(records, &kgo.Record{Topic: "orders", Partition: partition})
		}
		commits = append(commits, &kgo.Record{Topic: "orders", Partition: partition, Offset: 3, LeaderEpoch: -1})
	}
	if err := client.ProduceSync(t.Context(), records...).FirstErr(); err != nil {
		t.Fatal(err)
	}
	client.AddConsumeTopics("orders")
	if err := cmp.Or(client.PollFetches(t.Context()).Err(), client.CommitRecords(t.Context(), commits...)); err != nil {
		t.Fatal(err)
	}
	return client
}

// joinNewerGroups puts a member in a group of each newer type, by one heartbeat.
func joinNewerGroups(t *testing.T, client *kgo.Client) {
	const member, timeout = "AAAAAAAAAAAAAAAAAAAAAw", 60_000
	orders := []string{"orders"}
	consumer := kmsg.NewPtrConsumerGroupHeartbeatRequest()
	consumer.Group, consumer.MemberID, consumer.SubscribedTopicNames, consumer.RebalanceTimeoutMillis = "newer", member, orders, timeout
	consumer.Topics = []kmsg.ConsumerGroupHeartbeatRequestTopic{}
	share := kmsg.NewPtrShareGroupHeartbeatRequest()
	share.GroupID, share.MemberID, share.SubscribedTopicNames = "queue", member, orders
	streams := kmsg.NewPtrStreamsGroupHeartbeatRequest()
	streams.Group, streams.MemberID, streams.RebalanceTimeoutMillis, streams.ProcessID = "stream", member, timeout, new("process")
	streams.Topology = &kmsg.StreamsGroupHeartbeatRequestTopology{Subtopologies: []kmsg.StreamsGroupHeartbeatRequestTopologySubtopology{{SubtopologyID: "0", SourceTopics: orders}}}
	streams.ActiveTasks, streams.StandbyTasks, streams.WarmupTasks = []kmsg.TaskIDs{}, []kmsg.TaskIDs{}, []kmsg.TaskIDs{}
	for _, request := range []kmsg.Request{consumer, share, streams} {
		retryForAMinute(t, func() (err error) {
			for _, broker := range client.DiscoveredBrokers() {
				var response kmsg.Response
				if response, err = broker.Request(t.Context(), request); err != nil {
					return err
				}
				var answer struct{ ErrorCode int16 }
				text, _ := json.Marshal(response)
				if err = cmp.Or(json.Unmarshal(text, &answer), kerr.ErrorForCode(answer.ErrorCode)); err == nil {
					return nil
				}
			}
			return err
		})
	}
}
