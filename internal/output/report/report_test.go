package report

import (
	"encoding/json"
	"fmt"
	"io"
	"slices"
	"strings"
	"testing"
	"time"

	"kafkatap/decode/event"
	"kafkatap/internal/testkit/replay"
)

var start = time.Date(2026, 1, 2, 3, 4, 5, 0, time.UTC)

func ofRecording(t *testing.T, name string) *Report {
	t.Helper()
	c := New(Options{})
	replay.Into(t, replay.File(t, name), c)
	return c.Snapshot()
}

// of reports on events written as JSON, a second apart.
func of(t *testing.T, options Options, lines ...string) *Report {
	t.Helper()
	c := New(options)
	for i, line := range lines {
		e := event.Event{Time: start.Add(time.Duration(i) * time.Second)}
		if err := json.Unmarshal([]byte(line), &e); err != nil {
			t.Fatal(err, line)
		}
		c.Event(&e)
	}
	return c.Snapshot()
}

func rendered(t *testing.T, write func(io.Writer) error) string {
	t.Helper()
	var out strings.Builder
	if err := write(&out); err != nil {
		t.Fatal(err)
	}
	return out.String()
}

func asText(t *testing.T, r *Report) string {
	return rendered(t, func(w io.Writer) error { return r.WriteText(w, TextOptions{}) })
}

func expect(t *testing.T, got, want string) {
	t.Helper()
	if got != want {
		t.Errorf("\n got %s\nwant %s", got, want)
	}
}

func TestEveryRecordingAddsUpAndRepeats(t *testing.T) {
	for _, name := range replay.Names() {
		events := replay.Events(t, replay.File(t, name))
		var reports [2]*Report
		for i := range reports {
			c := New(Options{})
			for _, e := range events {
				c.Event(e)
			}
			reports[i] = c.Snapshot()
		}
		r := reports[0]
		if rendered(t, r.WriteJSON) != rendered(t, reports[1].WriteJSON) || asText(t, r) != asText(t, reports[1]) {
			t.Errorf("%s: two runs differ", name)
		}
		var exchanges, named, byClient, byAPI, byBroker, byTime, written int64
		for _, e := range events {
			if e.Kind == event.Exchange {
				exchanges++
				if e.API != "" {
					named++
				}
			}
		}
		for _, client := range r.Clients {
			byClient += client.Count
		}
		for _, api := range r.APIs {
			byAPI += api.Count
		}
		for _, broker := range r.Brokers {
			byBroker += broker.Count
		}
		for _, interval := range r.Timeline.Intervals {
			byTime += interval.Exchanges
		}
		for _, topic := range r.Topics {
			for _, p := range topic.Partitions {
				written += p.RecordsWritten
			}
		}
		expect(t, fmt.Sprintln(name, r.Summary.Exchanges, byClient, byTime, byAPI, byBroker, written),
			fmt.Sprintln(name, exchanges, exchanges, exchanges, named, named, r.Summary.RecordsWritten))
	}
}

func TestABrokerCrash(t *testing.T) {
	r := ofRecording(t, "broker-crash")
	expect(t, fmt.Sprintln(len(r.Brokers), r.Brokers[0].State, r.Brokers[0].Rack, r.Brokers[0].Leads, r.Brokers[1].State, r.Brokers[1].Leads), "3 gone rack-1 0 answering 2\n")
	topic, p := r.Topics[0], r.Topics[0].Partitions[0]
	// Writes that were refused or unanswered are counted when they are retried.
	expect(t, fmt.Sprintln(topic.Topic, topic.Writers, topic.Readers, topic.RecordsWritten, topic.RecordsRead), "shipments [shipments-api] [shipments-worker] 702 702\n")
	expect(t, fmt.Sprintln(p.Leader.Value, p.Replicas, p.ISR, p.HighWatermark.Value, p.State), "2 [1 2 3] [2 3] 234 under_replicated\n")
	if text := asText(t, r); !strings.Contains(text, "Fetch *") || !strings.Contains(text, "* Waits on purpose") || strings.Contains(text, "Produce *") {
		t.Error(text)
	}
}

func TestAMemberThatComesBackKeepsItsLane(t *testing.T) {
	g := ofRecording(t, "rebalance").Groups[0]
	expect(t, fmt.Sprintln(g.Group, g.Generation.Value, len(g.Rounds), len(g.Lanes)), "jobs-workers 15 15 3\n")
	slow := g.Lanes[2]
	stayed := slices.ContainsFunc(slow.Spans, func(s Span) bool { return !s.Left || !strings.Contains(s.Reason, "poll timeout") })
	expect(t, fmt.Sprintln(slow.Name, len(slow.Spans), stayed), "worker-slow 7 false\n")
}

func TestABrokersOtherPortsAreItsOwn(t *testing.T) {
	r := ofRecording(t, "kraft-failover")
	expect(t, fmt.Sprintln(len(r.Brokers), r.Brokers[1].Address, r.Brokers[1].OtherAddresses, r.Brokers[1].Controller), "3 10.20.0.12:9091 [10.20.0.12:9093] true\n")
	r = of(t, Options{}, `{"event":"exchange","broker":"127.0.0.1:9092","broker_id":1}`, `{"event":"exchange","broker":"127.0.0.1:9093"}`)
	if len(r.Brokers) != 2 {
		t.Error("one broker on loopback was given every port there")
	}
}

const ordersID = "2E7GOiLeTCCW2ZoxIPf3Qg"

func TestNamesLearntLateAreFilledIn(t *testing.T) {
	r := of(t, Options{},
		`{"event":"exchange","api":"Fetch","broker":"10.0.0.1:9092","client_id":"app","partitions":[{"topic_id":"`+ordersID+`","partition":0,"records":2,"high_watermark":9}]}`,
		`{"event":"offset_commit","broker":"10.0.0.1:9092","group":"g","topic":"orders","partition":0,"offset":4}`,
		`{"event":"finding","finding_id":"1","broker":"10.0.0.1:9092","topic_id":"`+ordersID+`","msg":"10.0.0.1:9092 refused `+ordersID+`-0."}`,
		`{"event":"broker_state","cluster_id":"c","broker_id":7,"address":"10.0.0.1:9092"}`,
		`{"event":"topic_state","cluster_id":"c","topic":"orders","topic_id":"`+ordersID+`"}`,
	)
	f := r.Findings[0]
	expect(t, fmt.Sprintln(f.Msg, f.Topic, f.BrokerID.Value, f.ClusterID), "10.0.0.1:9092 (broker 7) refused orders-0. orders 7 c\n")
	expect(t, fmt.Sprintln(len(r.Topics), r.Topics[0].Readers, len(r.Brokers), r.APIs[0].Brokers[0].name(), r.Groups[0].Lag.Value), "1 [app] 1 7 5\n")
}

func TestTopicsAreKeptApartByClusterAndID(t *testing.T) {
	write := func(cluster string, records int) string {
		return fmt.Sprintf(`{"event":"exchange","api":"Produce","cluster_id":%q,"partitions":[{"topic":"t","partition":0,"records":%d}]}`, cluster, records)
	}
	r := of(t, Options{},
		`{"event":"topic_state","cluster_id":"a","topic":"t","topic_id":"first"}`, write("b", 4), write("a", 1),
		`{"event":"topic_state","cluster_id":"a","topic":"t","topic_id":"first","state":"deleted"}`,
		`{"event":"topic_state","cluster_id":"a","topic":"t","topic_id":"second"}`, write("a", 2),
	)
	var got string
	for _, topic := range r.Topics {
		got += fmt.Sprintln(topic.ClusterID, topic.TopicID, topic.Deleted, topic.RecordsWritten)
	}
	expect(t, got, "a first true 1\na second false 2\nb  false 4\n")
}

func TestAReassignmentIsShownUntilItEnds(t *testing.T) {
	lines := []string{
		`{"event":"partition_state","topic":"t","partition":0,"leader":1,"replicas":[2,1],"isr":[1]}`,
		`{"event":"partition_state","topic":"t","partition":0,"state":"reassigning","replicas":[2,1],"adding_replicas":[2],"removing_replicas":[1]}`,
		`{"event":"partition_state","topic":"t","partition":0,"leader":2,"replicas":[2],"isr":[2]}`,
	}
	if text := asText(t, of(t, Options{}, lines[:2]...)); !strings.Contains(text, "reassigning +2 -1") {
		t.Error(text)
	}
	expect(t, of(t, Options{}, lines...).Topics[0].Partitions[0].State, "")
}

func TestFindingsAreInReadingOrder(t *testing.T) {
	r := of(t, Options{},
		`{"event":"finding","finding_id":"a","kind":"tiny_batches","level":"info"}`,
		`{"event":"finding","finding_id":"b","kind":"leader_move","level":"info","caused_by":"c"}`,
		`{"event":"finding","finding_id":"c","kind":"broker_down","level":"error","status":"ongoing"}`,
		`{"event":"finding","finding_id":"d","kind":"throttled","level":"warn","caused_by":"d"}`,
		`{"event":"finding","finding_id":"c","kind":"broker_down","level":"error","status":"resolved"}`,
	)
	var got string
	for _, f := range r.Findings {
		got += f.FindingID + string(f.Status) + " "
	}
	expect(t, got, "cresolved b d a ")
	if text := asText(t, r); !strings.Contains(text, "\n      INFO leader_move  caused by broker_down") {
		t.Error(text)
	}
}

// hostile would run, or move the cursor, if it were not kept as text.
const hostile = "</script><img src=/x onerror=alert(1)>{{script}}\x1b[2J\u202e\n"

func hostileReport(t *testing.T) *Report {
	quoted, _ := json.Marshal(hostile)
	var lines []string
	for _, line := range []string{
		`{"event":"exchange","api":"Produce","client_id":H,"tap":H,"broker":H,"errors":[H],"latency_ms":1,"partitions":[{"topic":H,"partition":0,"records":1,"bytes":9}]}`,
		`{"event":"api_error","level":"warn","error_message":H,"msg":H}`,
		`{"event":"rebalance","level":"info","group":H,"reasons":[H],"members":[{"member_id":H,"client_id":H,"assignment":{H:[0]}}]}`,
		`{"event":"impact","level":"warn","kind":H,"msg":H,"finding_id":"f"}`,
		`{"event":"transaction","transactional_id":H,"client_id":H}`,
		`{"event":"finding","finding_id":"f","hurt":[H],"level":"error","kind":H,"status":H,"msg":H,"advice":H,"first":"2026-01-02T03:04:05Z","last":"2026-01-02T03:04:06Z"}`,
	} {
		lines = append(lines, strings.ReplaceAll(line, "H", string(quoted)))
	}
	r := of(t, Options{}, lines...)
	r.Summary.Inputs = []string{hostile}
	return r
}

func TestWireTextStaysText(t *testing.T) {
	r := hostileReport(t)
	page := rendered(t, r.WriteHTML)
	for _, out := range []string{asText(t, r), rendered(t, r.WriteJSON), page} {
		if strings.ContainsAny(out, "\x1b\u202e") || !strings.Contains(out, "onerror") {
			t.Errorf("%q", out)
		}
	}
	if strings.Contains(page, "<img") || strings.Count(page, "'use strict'") != 1 {
		t.Error("the page has markup from the wire")
	}
}

func manyPartitions(count int32, options Options) *Collector {
	c := New(options)
	for i := range count {
		e := event.Event{Time: start.Add(time.Duration(i) * time.Millisecond), Kind: event.PartitionState}
		e.Topic, e.Partition, e.Leader = fmt.Sprintf("topic-%d", i/100), event.Some(i%100), event.Some(i%3)
		e.Replicas, e.ISR = []int32{0, 1, 2}, []int32{0, 1, 2}
		if i == count-1 {
			e.Leader.Value = -1
		}
		c.Event(&e)
	}
	return c
}

func TestWhatIsCutIsSaid(t *testing.T) {
	r := manyPartitions(1000, Options{MaxPartitions: 400}).Snapshot()
	text := asText(t, r)
	for _, want := range []string{"There were more than 400 partitions. The report keeps the 400 most recent", "… and 370 more", "topic-9-99", "offline"} {
		if !strings.Contains(text, want) {
			t.Errorf("no %q in\n%s", want, text)
		}
	}
}
