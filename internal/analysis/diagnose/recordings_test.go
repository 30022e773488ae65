package diagnose_test

import (
	"cmp"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"kafkatap/decode/event"
	"kafkatap/internal/analysis/diagnose"
	"kafkatap/internal/testkit/replay"
	"kafkatap/internal/testkit/reshape"
)

// recorded gives each recording's findings as kind and subject, in order. The
// others have none.
var recorded = map[string][]string{
	"advertised-dns":       {"unreachable_listener carts-api"},
	"advertised-localhost": {"unreachable_listener reviews-api"},
	"broker-crash":         {"broker_down broker 1", "leader_move shipments (caused)"},
	"growing-lag":          {"growing_lag emails-worker"},
	"idle-drop":            {"idle_drop invoices-api"},
	"kraft-failover":       {"broker_down broker 1", "controller_failover broker 2 (caused)", "leader_move a broker (caused)"},
	"leader-move":          {"leader_move orders"},
	"metadata-storm":       {"metadata_storm prices-api"},
	"mismatch":             {"protocol_mismatch broker 1", "protocol_mismatch broker 1", "protocol_mismatch no-sasl", "protocol_mismatch plaintext-to-tls", "unreachable_listener wrong-listener"},
	"misrouted":            {"misrouted trades-api"},
	"misuse":               {"commit_per_record commit-each", "connection_churn per-message", "tiny_batches unbatched"},
	"old-cluster":          {"upgrade_blocker python-0.10", "upgrade_blocker python-0.10-gzip", "upgrade_blocker python-0.9", "upgrade_blocker python-sasl-v0"},
	"rebalance":            {"member_evicted worker-slow", "rebalance_storm worker-slow (caused)"},
	"rejected":             {"offset_reset stale", "rejected_write limits-images", "throttled limits-bulk", "unknown_topic typo"},
	"sasl":                 {"acl_denied denied", "auth_failure plain-bad", "auth_failure scram-512"},
	"slow-broker":          {"slow_broker broker 2"},
	"too-old":              {"unsupported_version legacy-app"},
	"transactions":         {"producer_fenced ledger-old"},
	"under-replicated":     {"under_replicated receipts"},
	"zookeeper-era":        {"controller_failover broker 1 (caused)", "leader_move a broker"},
}

func TestRecordings(t *testing.T) {
	for _, name := range replay.Names() {
		found := findingsOf(t, replay.File(t, name))
		if !reflect.DeepEqual(found, findingsOf(t, replay.File(t, name))) {
			t.Errorf("%s: two runs differ", name)
		}
		var got []string
		for _, f := range found {
			label := string(f.FindingKind) + " " + cmp.Or(f.ClientID, f.Topic, f.BrokerName())
			if f.CausedBy != "" {
				label += " (caused)"
			}
			got = append(got, label)
			if f.Advice == "" || len(f.Evidence) == 0 || f.Last.Before(f.First) {
				t.Errorf("%s: %s lacks advice, evidence or a span", name, label)
			}
		}
		// Its values are noise, among them real error codes.
		if name == "every-api" && len(got) < 40 {
			continue
		}
		slices.Sort(got)
		if !slices.Equal(got, recorded[name]) {
			t.Errorf("%s: got %q, want %q", name, got, recorded[name])
		}
	}
}

func TestACrashNamesTheConsumerAsWellAsTheProducer(t *testing.T) {
	found := diagnoseFile(t, replay.File(t, "broker-crash"), diagnose.Options{})
	found.checkLinks(t, "broker-crash")
	if want := []string{"read_stall shipments-worker", "write_stall shipments-api"}; !slices.Equal(found.hurt(), want) {
		t.Errorf("got %q, want %q", found.hurt(), want)
	}
}

func TestHealthyRecordingsAreSilentWhereverTheyAreCut(t *testing.T) {
	const cuts = 40
	for _, name := range []string{"healthy", "many-clients", "new-groups", "admin", "tls"} {
		recording, err := reshape.Load(replay.Path(name + ".pcap"))
		if err != nil {
			t.Fatal(err)
		}
		for cut := 1; cut < cuts; cut++ {
			at := len(recording.Packets) * cut / cuts
			for part, packets := range map[string][]reshape.Packet{"before": recording.Packets[:at], "from": recording.Packets[at:]} {
				for _, f := range findingsOf(t, reshape.Shape{}.Encode(packets)) {
					t.Errorf("%s, %s packet %d: %s", name, part, at, f.Msg)
				}
			}
		}
	}
}

func TestACaptureBegunDuringACrashClaimsNoMoreThanItShows(t *testing.T) {
	for name, starts := range map[string][]int{"broker-crash": {1185, 1231, 1270, 1280, 1300}, "kraft-failover": {2521, 2700, 2909}} {
		recording, err := reshape.Load(replay.Path(name + ".pcap"))
		if err != nil {
			t.Fatal(err)
		}
		for _, start := range starts {
			seen := map[string]bool{}
			for _, f := range findingsOf(t, recording.Reshape(reshape.Shape{Start: start}).File) {
				movedTwice := name == "broker-crash" && f.FindingKind == "leader_move" && f.Count.Value != 1
				if seen[string(f.FindingKind)] || movedTwice || strings.Contains(f.Msg, "shut down") {
					t.Errorf("%s from packet %d: %s: %s", name, start, f.FindingKind, f.Msg)
				}
				seen[string(f.FindingKind)] = true
			}
			if !seen["leader_move"] {
				t.Errorf("%s from packet %d shows no move", name, start)
			}
		}
	}
}

func TestTimeThatWasNotCapturedProvesNothing(t *testing.T) {
	recording, err := reshape.Load(replay.Path("zookeeper-era.pcap"))
	if err != nil {
		t.Fatal(err)
	}
	straggler := recording.Packets[0]
	straggler.Time = straggler.Time.Add(10 * time.Minute)
	for _, f := range findingsOf(t, reshape.Shape{}.Encode(append(recording.Packets, straggler))) {
		if f.FindingKind == "under_replicated" {
			t.Error(f.Msg)
		}
	}
}

func TestPartialCapturesInventNothing(t *testing.T) {
	for _, name := range replay.Names() {
		recording, err := reshape.Load(replay.Path(name + ".pcap"))
		if err != nil || name == "every-api" {
			continue // it has holes of its own, or is noise
		}
		whole, n := findingsOf(t, replay.File(t, name)), len(recording.Packets)
		oneSided := slices.DeleteFunc(slices.Clone(recording.Packets), func(p reshape.Packet) bool { return p.Src.Port() < p.Dst.Port() })
		for shape, file := range map[string][]byte{
			"late start": recording.Reshape(reshape.Shape{Start: n / 3}).File,
			"loss":       recording.Reshape(reshape.Shape{Seed: 1, Drop: 0.01}).File,
			"early end":  reshape.Shape{}.Encode(recording.Packets[:n/2]),
			"one side":   reshape.Shape{}.Encode(oneSided),
		} {
			for _, f := range findingsOf(t, file) {
				if !slices.ContainsFunc(whole, func(w *event.Event) bool {
					// With less to go on, the same harm may have no explanation.
					sameHarm := f.FindingKind == event.FindingUnexplained && slices.Contains(w.Hurt, f.Hurt[0])
					return sameHarm || w.FindingKind == f.FindingKind && w.Level >= f.Level
				}) {
					t.Errorf("%s, %s: %s: %s", name, shape, f.FindingKind, f.Msg)
				}
			}
		}
	}
}
