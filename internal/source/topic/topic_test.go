package topic

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"kafkatap/decode/event"
)

var noon = time.Date(2026, 1, 31, 12, 0, 0, 0, time.UTC)

func at(second int) time.Time { return noon.Add(time.Duration(second) * time.Second) }

func record(partition int32, second int, msg string) *kgo.Record {
	value, _ := json.Marshal(&event.Event{Time: at(second), Kind: event.Gap, Msg: msg})
	return &kgo.Record{Topic: "events", Partition: partition, Key: fmt.Append(nil, "host-", partition), Value: value, Timestamp: at(second)}
}

// clusterWith has three partitions, of which the last stays empty.
func clusterWith(t *testing.T, records ...*kgo.Record) *kfake.Cluster {
	cluster := kfake.MustCluster(kfake.NumBrokers(1), kfake.SeedTopics(3, "events"))
	t.Cleanup(cluster.Close)
	client, err := kgo.NewClient(kgo.SeedBrokers(cluster.ListenAddrs()...), kgo.RecordPartitioner(kgo.ManualPartitioner()),
		kgo.ProducerLinger(0), kgo.ProducerBatchCompression(kgo.NoCompression()))
	if err != nil {
		t.Fatal(err)
	}
	defer client.Close()
	for _, r := range records {
		if err := client.ProduceSync(t.Context(), r).FirstErr(); err != nil {
			t.Fatal(err)
		}
	}
	return cluster
}

func read(t *testing.T, cluster *kfake.Cluster, options Options) (seconds []int, notes []string, stats Stats, err error) {
	options.Brokers = cluster.ListenAddrs()
	options.Note = func(note string) { notes = append(notes, note) }
	if options.Topic == "" {
		options.Topic = "events"
	}
	if options.Timeout == 0 {
		options.Timeout = time.Minute
	}
	stats, err = Read(t.Context(), options, event.Func(func(e *event.Event) {
		if !strings.HasPrefix(e.Tap, "host-") {
			t.Errorf("the tap is %q", e.Tap)
		}
		seconds = append(seconds, int(e.Time.Sub(noon).Seconds()))
	}))
	return seconds, notes, stats, err
}

func TestPeriodIsReadInOrderOfTime(t *testing.T) {
	stranger := record(1, 4, "")
	stranger.Value = []byte("password")
	cluster := clusterWith(t, record(0, 1, ""), record(0, 3, ""), record(0, 6, ""), record(1, 2, ""), stranger, record(1, 5, ""))
	seconds, notes, stats, err := read(t, cluster, Options{})
	if !slices.Equal(seconds, []int{1, 2, 3, 5, 6}) || err != nil || stats != (Stats{Events: 5, BadRecords: 1}) ||
		!slices.Equal(notes, []string{"offset 1 of events-1 was skipped: it is not JSON at byte 1"}) {
		t.Errorf("got %v, %q, %+v, %v", seconds, notes, stats, err)
	}
	seconds, _, stats, err = read(t, cluster, Options{Since: at(2), Until: at(4)})
	if !slices.Equal(seconds, []int{2, 3}) || err != nil || stats != (Stats{Events: 2, Earlier: true, Later: true}) {
		t.Errorf("got %v, %+v, %v", seconds, stats, err)
	}
	if seconds, _, _, err = read(t, cluster, Options{Since: at(7)}); seconds != nil || err != nil {
		t.Errorf("got %v, %v", seconds, err)
	}
	if _, _, _, err = read(t, cluster, Options{Topic: "typo"}); err == nil || !strings.Contains(err.Error(), "typo: it does not exist") {
		t.Errorf("got %v", err)
	}
}

func TestPartitionThatIsAheadWaitsAndLosesNothing(t *testing.T) {
	const count = 100
	var records []*kgo.Record
	for i := range count {
		records = append(records, record(int32(i*2/count), i, strings.Repeat("x", 200_000)))
	}
	seconds, _, stats, err := read(t, clusterWith(t, records...), Options{})
	if len(seconds) != count || !slices.IsSorted(seconds) || err != nil || stats.Missing != nil {
		t.Errorf("got %v, %+v, %v", seconds, stats, err)
	}
}

func TestPartitionsThatCannotBeReadAreNamed(t *testing.T) {
	cluster := clusterWith(t, record(0, 1, ""), record(1, 2, ""))
	cluster.ControlKey(int16(kmsg.Fetch), func(request kmsg.Request) (kmsg.Response, error, bool) {
		cluster.KeepControl()
		response := request.ResponseKind().(*kmsg.FetchResponse)
		asked := request.(*kmsg.FetchRequest).Topics[0]
		refused := kmsg.FetchResponseTopic{Topic: asked.Topic, TopicID: asked.TopicID}
		for _, p := range asked.Partitions {
			refused.Partitions = append(refused.Partitions, kmsg.FetchResponseTopicPartition{Partition: p.Partition, ErrorCode: kerr.TopicAuthorizationFailed.Code, PreferredReadReplica: -1})
		}
		response.Topics = append(response.Topics, refused)
		return response, nil, true
	})
	_, _, stats, err := read(t, cluster, Options{})
	if got := fmt.Sprint(stats.Missing); err != nil || !strings.Contains(got, "[0,1]") || !strings.Contains(got, "needs Read") {
		t.Errorf("got %s, %v", got, err)
	}
}
