package diagnose_test

import (
	"math"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"kafkatap/decode/event"
	"kafkatap/internal/analysis/diagnose"
	"kafkatap/internal/testkit/replay"
	"kafkatap/internal/testkit/reshape"
)

// answer is what the diagnosis of an incident must be. Lists are sorted, and
// divided by commas or, for phrases, by bars.
type answer struct {
	findings, hurt string
	// seconds is the longest impact, to a tenth. records is what the first loss counts.
	seconds     float64
	records     int64
	says, never string
}

// answers are model-labelled, from the fault that was staged.
var answers = map[string]answer{
	"frozen-broker": {
		findings: "broker_unresponsive,leader_move", hurt: "read_stall billing,write_stall orders-api,write_stall strict-api", seconds: 15.6,
		says: "Broker 2 (127.0.0.12:9092) answered nothing|closed nothing|frozen", never: "orderly",
	},
	"hung-txn":         {findings: "open_transaction", hurt: "read_stall ledger-worker", seconds: 47, says: "of ledger-1|ledger-0 at offset 2|reached 273"},
	"open-transaction": {findings: "open_transaction", hurt: "read_stall reader", seconds: 120, says: "at offset 200", never: "paused|fails on"},
	"poison-librdkafka": {
		findings: "repeated_offset", hurt: "reprocess poison-py", seconds: 44, says: "poison-0 from offset 20 again and again", never: "compact",
	},
	"fetch-same-offset":  {findings: "repeated_offset", hurt: "read_stall reader,reprocess reader", seconds: 60, says: "offset 703|compacted"},
	"maxpoll-librdkafka": {findings: "member_evicted", hurt: "read_stall slow-py,reprocess slow-py", says: "6 times|max.poll.interval.ms", never: "max.poll.records"},
	"slow-kafkajs":       {findings: "member_evicted", hurt: "read_stall slow-js", says: "no heartbeat|session timeout of 6 s|sessionTimeout", never: "session.timeout.ms"},
	"join-abandoned":     {findings: "cannot_join", hurt: "read_stall reader", says: "after 10 s, 8 times|rebalance timeout of 60 s"},
	"subscribed-topic-unassigned": {
		findings: "unassigned_partitions", hurt: "read_stall refund-reader", says: "owns the subscribed topic refunds",
	},
	"too-large-librdkafka":      {findings: "rejected_write", hurt: "write_lost billing", records: 30, says: "MESSAGE_TOO_LARGE|Only Java's producer splits", never: "max.request.size"},
	"real-acks0-refused":        {findings: "unconfirmed_writes", says: "12 writes with acks=0|hanging up"},
	"request-over-socket-limit": {findings: "request_too_large", hurt: "write_stall writer", says: "110.0 MiB|socket.request.max.bytes"},
	"write-invalid-txn-state":   {findings: "rejected_write", hurt: "write_lost ledger,write_stall ledger", records: 80, says: "INVALID_TXN_STATE"},
	"log-truncated-under-reader": {
		findings: "leader_move,log_truncated", hurt: "records_skipped reader", records: 100, says: "truncated|lacks 100 records that had been read",
	},
	"real-no-coordinator":       {findings: "no_coordinator", hurt: "read_stall no-coordinator", says: "__consumer_offsets|offsets.topic.replication.factor"},
	"addresses-swapped":         {findings: "leader_mismatch", hurt: "write_stall writer", seconds: 90, says: "broker 1 leads orders-0|leads to another broker"},
	"replicas-on-absent-broker": {findings: "offline_partition", hurt: "cannot_connect writer", says: "only replica of orders-0 is on broker 1001|broker 1003"},
	"assignors-disagree":        {findings: "cannot_join", hurt: "read_stall new-reader", says: "offers cooperative-sticky|uses range"},
	"session-expires-v1":        {findings: "session_expired", says: "did not re-authenticate|session of 60 s"},
	"real-session-expires":      {findings: "session_expired", says: "SASL session's lifetime|re-authenticate"},
	"accepted-then-closed":      {findings: "broker_hangs_up", hurt: "cannot_connect writer", says: "10.1.0.1:9092 accepted|on ApiVersions, 30 times|published port"},
	"large-segments-lost":       {findings: "path_mtu", hurt: "write_stall writer", says: "retransmitted and never acknowledged|MTU"},
	"joingroup-v1":              {findings: "unsupported_version", hurt: "read_stall kafka-go", says: "JoinGroup only from v2|4.0.1"},

	"rolling-restart-min-isr": {
		findings: "leader_move,rejected_write", hurt: "write_stall orders-api,write_stall strict-api", seconds: 27,
		says: "NOT_ENOUGH_REPLICAS|min.insync.replicas|Broker 2 was stopped in an orderly way|Broker 3 was stopped in an orderly way before broker 2 was back in sync", never: "without an orderly|crash",
	},
	"slow-broker-pipelining": {findings: "queued_writes", says: "of in-api queued behind each other"},
	"sni-one-address":        {findings: "slow_broker", says: "Broker 3 was slow"},
	"txn-timeout":            {findings: "transaction_timeout", hurt: "write_lost batch-job", says: "open for 16 s, with a timeout of 3 s", never: "nother producer"},
	"first-batch-overtaken":  {findings: "rejected_write", hurt: "write_lost writer,write_stall writer", says: "a later one overtook it", never: "unclean"},
	"large-response-lost":    {findings: "path_mtu", hurt: "read_stall reader", says: "lost by the network"},
	"half-request-then-next": {findings: "abandoned_request", hurt: "write_stall writer", says: "abandoned a Produce request", never: "limit"},
	"epoch-goes-back":        {findings: "topic_recreated", says: "made again|Broker 2 now leads"},
	"client-strays-to-other-cluster": {
		findings: "wrong_cluster", says: "from cluster cluster-a into cluster cluster-b, which has brokers 7 and 8",
	},

	"describe-group-3.9": {}, "librdkafka-2.16-admin": {}, "topics-describe": {}, "connect-cooperative": {}, "kafkajs-default-commit": {}, "vendor-tables": {},
	"follower-denied": {findings: "acl_denied", says: "ClusterAction on the cluster", never: "Read on"},
	"acl-advice": {
		findings: "acl_denied", hurt: "write_lost token-app,write_stall new-producer",
		says: "grant the token's owner Write|Write on a topic that it writes to|Describe on group billing", never: "User:Zm9v",
	},
	"storm-kip848": {findings: "rebalance_storm", says: "group.consumer.session.timeout.ms", never: " session.timeout.ms"},
	"observers":    {findings: "under_replicated", says: "observer"},
	"churn-count":  {findings: "connection_churn", says: "disconnected 33 times"},

	"responses-swapped":     {findings: "responses_out_of_order", says: "out of order"},
	"acks0-answered-anyway": {}, "metadata-null-as-four-bytes": {}, "share-acquired": {}, "schema-registry": {},
	"late-to-rejoin":           {findings: "consumer_stalled,long_rebalance", hurt: "read_stall a", seconds: 15, says: "waited for a to join", never: "cooperative assignor"},
	"leader-asks-for-others":   {findings: "unknown_topic", hurt: "read_stall b"},
	"member-killed":            {findings: "unassigned_partitions", hurt: "read_stall a", seconds: 9, says: "did not leave the group|session timeout of 10 s"},
	"tls-frozen-broker":        {findings: "broker_unresponsive", hurt: "cannot_connect ?", seconds: 14, says: "10.20.0.12:9095 answered nothing for 14 s"},
	"tls-killed-broker":        {findings: "broker_down", hurt: "cannot_connect ?", seconds: 9.5, says: "10.20.0.12:9095 could not be reached"},
	"added-partitions-skipped": {findings: "offset_jump,unassigned_partitions", hurt: "read_stall a,records_skipped a", records: 94, says: "new partition|auto_offset_reset"},
	"passing-members":          {findings: "rebalance_storm", says: "rebalanced 13 times"},
	"request-held-by-nagle":    {findings: "nagle_delay", says: "about 40 ms each between two segments"},
	"empty-fetch-spin":         {findings: "empty_fetch_spin", says: "returned at once|wait of 500 ms"},
	"hot-partition":            {findings: "hot_partition", says: "hot-2 got 1,875 records of the 2,000"},
	"tls-no-keys":              {findings: "connection_churn,tls_failure", hurt: "cannot_connect ?", says: "unknown_ca|disconnected 30 times"},
}

func split(list, separator string) []string {
	return strings.FieldsFunc(list, func(r rune) bool { return string(r) == separator })
}

func TestEveryIncidentGetsItsAnswer(t *testing.T) {
	paths, _ := filepath.Glob(replay.Path("incidents/*.pcap.gz"))
	if len(paths) != len(answers) {
		t.Errorf("%d incidents, and %d answers", len(paths), len(answers))
	}
	for name, want := range answers {
		found := diagnoseFile(t, incidentFile(t, name), diagnose.Options{})
		found.checkLinks(t, name)
		want.checkKinds(t, name, found)
		want.checkFigures(t, name, found)
		for _, phrase := range split(want.says, "|") {
			if !strings.Contains(found.text(), phrase) {
				t.Errorf("%s does not say %q:\n%s", name, phrase, found.text())
			}
		}
		for _, phrase := range split(want.never, "|") {
			if strings.Contains(found.text(), phrase) {
				t.Errorf("%s says %q:\n%s", name, phrase, found.text())
			}
		}
	}
}

func (a answer) checkKinds(t *testing.T, name string, found *diagnosis) {
	t.Helper()
	if !slices.Equal(found.kinds(), split(a.findings, ",")) || !slices.Equal(found.hurt(), split(a.hurt, ",")) {
		t.Errorf("%s: findings %q and impacts %q, want %q and %q", name, found.kinds(), found.hurt(), a.findings, a.hurt)
	}
}

func (a answer) checkFigures(t *testing.T, name string, found *diagnosis) {
	t.Helper()
	var seconds float64
	var records int64
	for _, i := range found.impacts {
		seconds = max(seconds, i.DurationMillis.Value/1000)
		if i.FindingKind == event.ImpactWriteLost || i.FindingKind == event.ImpactRecordsSkipped {
			records += i.Records.Value
		}
	}
	if a.seconds > 0 && math.Abs(seconds-a.seconds) > a.seconds/10 || a.records > 0 && records != a.records {
		t.Errorf("%s: %.1f s and %d records, want %.1f and %d", name, seconds, records, a.seconds, a.records)
	}
}

func TestTheAnswersHoldOnAnotherNetwork(t *testing.T) {
	for name, want := range answers {
		// The first has holes, which cannot be reshaped. The others need the advertised addresses.
		if slices.Contains([]string{"large-response-lost", "client-strays-to-other-cluster", "epoch-goes-back"}, name) {
			continue
		}
		file := incidentRecording(t, name).Reshape(reshape.Shape{Seed: 1, IPv6: true, PortShift: 1000, WrapSequence: true}).File
		want.checkKinds(t, name, diagnoseFile(t, file, diagnose.Options{}))
	}
}

func TestWithoutAnyDetectorAllHarmIsStillTold(t *testing.T) {
	var options diagnose.Options
	for _, k := range diagnose.Kinds() {
		options.Disabled = append(options.Disabled, k.Name)
	}
	for name, want := range answers {
		found := diagnoseFile(t, incidentFile(t, name), options)
		found.checkLinks(t, name)
		want.findings = ""
		if want.hurt != "" {
			want.findings = "unexplained"
		}
		want.checkKinds(t, name, found)
	}
}
