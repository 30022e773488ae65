package cli

import (
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"

	"kafkatap/decode/event"
	"kafkatap/internal/output/report"
	"kafkatap/internal/testkit/replay"
)

func TestPeriodOfATopic(t *testing.T) {
	now := time.Date(2026, 1, 31, 14, 20, 0, 0, time.UTC)
	for given, want := range map[[2]string]string{
		{"14:05", "14:30"}: "31 14:05, 31 14:30",
		{"23:00", "01:00"}: "30 23:00, 31 01:00",
		{"2h", "+10m"}:     "31 12:20, 31 12:30",
		{"", "09:00"}:      "01 00:00, 31 09:00",
		{"+1m", "+2m"}:     "01 00:00, 01 00:00",
	} {
		flags := filterFlags{since: given[0], until: given[1]}
		since, until, err := flags.fixPeriod(now)
		if got := since.Format("02 15:04, ") + until.Format("02 15:04"); got != want || err != nil {
			t.Errorf("%q: got %s, %v", given, got, err)
		}
	}
}

// Two taps see the same packets, and the second one's clock is ahead.
func TestTwoTapsOnOneCaptureReportAsOne(t *testing.T) {
	for _, capture := range []string{
		"demo.pcap.gz", replay.Path("sasl.pcap"), replay.Path("tls.pcap"), replay.Path("rebalance.pcap"), replay.Path("incidents/maxpoll-librdkafka.pcap.gz"),
		replay.Path("zookeeper/zk-expiry.pcap.gz"),
	} {
		t.Run(filepath.Base(capture), func(t *testing.T) { expectTwoTapsToReportAsOne(t, capture) })
	}
}

func expectTwoTapsToReportAsOne(t *testing.T, capture string) {
	cluster := kfake.MustCluster(kfake.NumBrokers(1), kfake.SeedTopics(2, "events"))
	defer cluster.Close()
	client, err := kgo.NewClient(kgo.SeedBrokers(cluster.ListenAddrs()...), kgo.DefaultProduceTopic("events"))
	if err != nil {
		t.Fatal(err)
	}
	defer client.Close()
	var files []string
	for i, tap := range []string{"node", "broker"} {
		skew := time.Duration(i) * 20 * time.Second
		var saved []byte
		for line := range strings.Lines(runCommand(t, nil, "read", "-v", "-o", "json", "--name", tap, capture).stdout) {
			var e event.Event
			if err := json.Unmarshal([]byte(line), &e); err != nil {
				t.Fatal(err)
			}
			for _, moment := range []*time.Time{&e.Time, &e.First, &e.Last} {
				if !moment.IsZero() {
					*moment = moment.Add(skew)
				}
			}
			value, _ := json.Marshal(&e)
			saved = append(append(saved, value...), '\n')
			client.Produce(t.Context(), &kgo.Record{Key: []byte(tap), Value: value, Timestamp: e.Time}, nil)
		}
		files = append(files, filepath.Join(t.TempDir(), tap))
		if err := os.WriteFile(files[i], saved, 0o600); err != nil {
			t.Fatal(err)
		}
	}
	if err := client.Flush(t.Context()); err != nil {
		t.Fatal(err)
	}
	reportOn := func(args ...string) (r report.Report) {
		if err := json.Unmarshal([]byte(runCommand(t, nil, append([]string{"report", "-o", "json"}, args...)...).stdout), &r); err != nil {
			t.Fatal(err)
		}
		return r
	}
	counts := func(r report.Report) []int64 {
		var changes int64
		for _, topic := range r.Topics {
			for _, p := range topic.Partitions {
				changes += p.LeaderChanges
			}
		}
		for _, group := range r.Groups {
			changes += group.Rebalances
		}
		s := r.Summary
		return []int64{int64(len(r.Findings)), int64(len(r.Impacts)), s.Exchanges, s.ZooKeeperExchanges, s.Connections, s.RecordsWritten, s.RecordsRead, changes}
	}
	want := counts(reportOn(files[0]))
	for _, args := range [][]string{files, {"--timeout", "3m", "--from", cluster.ListenAddrs()[0] + "/events"}} {
		r := reportOn(args...)
		if got := counts(r); !slices.Equal(got, want) {
			t.Errorf("%q: got %v, want %v", args, got, want)
		}
		if r.Summary.Connections == 0 || r.Impacts == nil || r.Findings == nil {
			t.Errorf("%q: the report lacks its connections, or a list is null", args)
		}
		for _, e := range slices.Concat(r.Findings, r.Impacts) {
			if !slices.Equal(e.Taps, []string{"broker", "node"}) {
				t.Errorf("%q: %s has the taps %q", args, e.FindingKind, e.Taps)
			}
		}
	}
}
