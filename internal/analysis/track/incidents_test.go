package track_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"kafkatap/capture"
	"kafkatap/capture/tlsdecrypt"
	"kafkatap/decode/event"
	"kafkatap/internal/analysis/pipeline"
	"kafkatap/internal/testkit/replay"
)

// told collects what describe says of each event, without blanks and repeats.
type told struct {
	describe func(*event.Event) string
	lines    []string
}

func (c *told) add(e *event.Event) {
	if line := c.describe(e); line != "" && !slices.Contains(c.lines, line) {
		c.lines = append(c.lines, line)
	}
}

func (c *told) expect(t *testing.T, want ...string) {
	t.Helper()
	if !slices.Equal(c.lines, want) {
		t.Errorf("got:\n%s\nwant:\n%s", strings.Join(c.lines, "\n"), strings.Join(want, "\n"))
	}
}

// messagesOf describes the events of some kinds by their sentences.
func messagesOf(kinds ...event.Kind) func(*event.Event) string {
	return func(e *event.Event) string {
		if !slices.Contains(kinds, e.Kind) {
			return ""
		}
		return e.Message()
	}
}

func errorLevels(e *event.Event) string {
	if e.Kind != event.APIError {
		return ""
	}
	return fmt.Sprint(e.API, " ", e.Error, " ", e.Level, " routine=", e.Routine)
}

func brokerOfEachWrite(e *event.Event) string {
	if e.Kind != event.Exchange || e.API != "Produce" {
		return ""
	}
	return fmt.Sprintf("partition %d: %s of %s", e.Partitions[0].Partition, e.BrokerName(), e.ClusterID)
}

func TestWhatTheIncidentsShow(t *testing.T) {
	var keys tlsdecrypt.KeyLog
	if err := keys.Load(replay.Path("incidents/sni-one-address.keylog")); err != nil {
		t.Fatal(err)
	}
	for _, c := range []struct {
		name     string
		describe func(*event.Event) string
		want     []string
	}{
		{"epoch-goes-back", messagesOf(event.TopicState, event.PartitionState, event.LeaderChange), []string{
			"orders-0 has leader 1, replicas [1], in-sync [1]", "topic orders was recreated", "orders-0 has leader 2, replicas [2], in-sync [2]",
		}},
		{"client-strays-to-other-cluster", messagesOf(event.ClusterChange, event.BrokerChange, event.LeaderChange, event.TopicState), []string{
			"writer reached cluster cluster-b at 10.1.0.2:9092, in place of cluster cluster-a",
		}},
		{"client-strays-to-other-cluster", brokerOfEachWrite, []string{"partition 0: broker 1 of cluster-a", "partition 0: broker 8 of cluster-b"}},
		{"sni-one-address", brokerOfEachWrite, []string{"partition 0: broker 1 of c1", "partition 1: broker 2 of c1", "partition 2: broker 3 of c1"}},
		{"describe-group-3.9", errorLevels, []string{"ConsumerGroupDescribe UNSUPPORTED_VERSION debug routine=true"}},
		{"librdkafka-2.16-admin", errorLevels, []string{"JoinGroup MEMBER_ID_REQUIRED debug routine=true", "ConsumerGroupDescribe GROUP_ID_NOT_FOUND debug routine=true"}},
		{"topics-describe", errorLevels, []string{"ListPartitionReassignments CLUSTER_AUTHORIZATION_FAILED debug routine=true"}},
		{"acl-advice", messagesOf(event.Auth), []string{"token-app logged in to 10.0.0.1:9092 by delegation token Zm9vYmFyVG9rZW5JZA with SCRAM-SHA-256"}},
		{"share-acquired", messagesOf(event.Exchange), []string{
			"share-1 sent ApiVersions v3 to 10.0.0.1:9092: answered in 0.2 ms", "share-1 sent ShareFetch v1 to 10.0.0.1:9092 for group g: 1 record, answered in 0.2 ms",
		}},
	} {
		t.Run(c.name, func(t *testing.T) {
			got := told{describe: c.describe}
			stages := pipeline.NewInline(event.Func(got.add), pipeline.Options{FactsOnly: true})
			path := replay.Path("incidents/" + c.name + ".pcap.gz")
			if _, err := capture.Read(t.Context(), []string{path}, stages.Sink(&keys), capture.Options{}); err != nil {
				t.Fatal(err)
			}
			stages.Close()
			got.expect(t, c.want...)
		})
	}
}
