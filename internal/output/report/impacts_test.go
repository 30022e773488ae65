package report

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"kafkatap/internal/output/filter"
)

// served is a Produce or a Fetch that succeeded.
func served(api, clientID, topic string) string {
	return fmt.Sprintf(`{"event":"exchange","api":%q,"outcome":"answered","client_id":%q,"topics":[%q],"partitions":[{"topic":%[3]q,"partition":0,"records":1,"bytes":9}]}`, api, clientID, topic)
}

// says checks a report's text, whose lines may be wrapped anywhere.
func says(t *testing.T, r *Report, wanted ...string) {
	t.Helper()
	text := asText(t, r)
	for _, want := range wanted {
		if !strings.Contains(strings.Join(strings.Fields(text), " "), want) {
			t.Errorf("no %q in\n%s", want, text)
		}
	}
}

// outage is a broker that stalls a writer and a group, beside a bystander with a bad habit.
var outage = []string{
	served("Produce", "shop", "orders"),
	`{"event":"exchange","api":"JoinGroup","outcome":"answered","client_id":"clerk","group":"billing","topics":["orders"]}`,
	served("Fetch", "clerk", "orders"),
	served("Produce", "logger", "logs"),
	`{"event":"finding","level":"error","finding_id":"down","kind":"broker_down","broker_id":2,"first":"2026-01-02T03:04:08Z","last":"2026-01-02T03:04:11Z","status":"resolved"}`,
	`{"event":"finding","level":"warn","finding_id":"move","kind":"leader_move","caused_by":"down","hurt":["billing"],"first":"2026-01-02T03:04:08Z","last":"2026-01-02T03:04:11Z","status":"resolved"}`,
	`{"event":"impact","level":"warn","impact_id":"1","kind":"cannot_connect","client_id":"shop","finding_id":"down","status":"ongoing","duration_ms":1000,"msg":"Early words."}`,
	`{"event":"impact","level":"warn","impact_id":"2","kind":"read_stall","group":"billing","topic":"orders","finding_id":"move","status":"ongoing","duration_ms":2000,"first":"2026-01-02T03:04:10Z","msg":"billing is stuck."}`,
	`{"event":"impact","level":"warn","impact_id":"1","kind":"cannot_connect","client_id":"shop","finding_id":"down","status":"resolved","duration_ms":3000,"first":"2026-01-02T03:04:08Z","last":"2026-01-02T03:04:11Z","msg":"shop could not connect."}`,
	`{"event":"finding","level":"info","finding_id":"tiny","kind":"tiny_batches","client_id":"logger","topic":"logs"}`,
	served("Produce", "logger", "logs"),
}

func TestTheReportOpensWithTheImpacts(t *testing.T) {
	r := of(t, Options{}, outage...)
	says(t, r,
		"IMPACTS read_stall at 03:04:10, ongoing, see finding 2 (leader_move) billing is stuck. "+
			"cannot_connect 03:04:08 to 03:04:11, resolved, see finding 1 (broker_down) shop could not connect. FINDINGS ERROR broker_down finding 1,",
		"WARN leader_move finding 2, caused by broker_down", "Hurt: billing")
	expect(t, r.Summary.Checked.Verdict, "")
}

func TestAReplacedFindingGivesWay(t *testing.T) {
	r := of(t, Options{},
		`{"event":"finding","level":"error","finding_id":"a","kind":"vague","status":"ongoing"}`,
		`{"event":"impact","level":"warn","impact_id":"1","kind":"write_stall","finding_id":"a"}`,
		`{"event":"finding","level":"info","finding_id":"d","kind":"consequence","caused_by":"a"}`,
		`{"event":"finding","level":"error","finding_id":"a","kind":"vague","replaced_by":"b"}`,
		`{"event":"finding","level":"error","finding_id":"b","kind":"vague","replaced_by":"c"}`,
		`{"event":"finding","level":"warn","finding_id":"c","kind":"exact","caused_by":"b"}`,
		`{"event":"finding","level":"error","finding_id":"loop","kind":"vague","replaced_by":"loop"}`,
		`{"event":"impact","level":"warn","impact_id":"2","kind":"read_stall","finding_id":"loop"}`,
	)
	says(t, r, "write_stall see finding 1 (exact)", "WARN exact finding 1", "INFO consequence caused by exact")
	if len(r.Findings) != 2 {
		t.Error(asText(t, r))
	}
}

func TestAScopeKeepsWhatHurtItsSubject(t *testing.T) {
	after := func(d time.Duration) filter.Moment { return func(start time.Time) time.Time { return start.Add(d) } }
	for want, options := range map[string]filter.Options{
		"impacts 1; findings down; topics orders; clients shop; 1 written":                  {ClientIDs: []string{"shop"}},
		"impacts 2; findings down move; topics orders; clients clerk; 0 written":            {ClientIDs: []string{"clerk"}},
		"impacts 2; findings down move; topics orders; clients clerk; 0 written ":           {Groups: []string{"billing"}},
		"impacts 2 1; findings down move; topics orders; clients clerk shop; 1 written":     {Topics: []string{"orders"}},
		"impacts ; findings tiny; topics logs; clients logger; 2 written":                   {Topics: []string{"logs"}},
		"impacts ; findings ; topics ; clients ; 0 written":                                 {Topics: []string{"logs"}, ClientIDs: []string{"shop"}},
		"impacts ; findings ; topics orders; clients clerk shop; 1 written":                 {Until: after(2 * time.Second)},
		"impacts 2; findings down move tiny; topics logs orders; clients logger; 1 written": {Since: after(8 * time.Second)},
		"impacts 1; findings down move; topics logs orders; clients logger; 1 written":      {Since: after(3 * time.Second), Until: after(4 * time.Second)},
	} {
		scope, err := filter.New(options)
		if err != nil {
			t.Fatal(err)
		}
		r := of(t, Options{Scope: scope}, outage...)
		var impacts, findings, topics, clients []string
		for _, e := range r.Impacts {
			impacts = append(impacts, e.ImpactID)
		}
		for _, e := range r.Findings {
			findings = append(findings, e.FindingID)
		}
		for _, topic := range r.Topics {
			topics = append(topics, topic.Topic)
		}
		for _, client := range r.Clients {
			clients = append(clients, client.ClientID)
		}
		join := func(list []string) string { return strings.Join(list, " ") }
		expect(t, fmt.Sprintf("impacts %s; findings %s; topics %s; clients %s; %d written", join(impacts), join(findings), join(topics), join(clients), r.Summary.RecordsWritten), strings.TrimSpace(want))
		says(t, r, "Only: "+scope.String(), "Left out, as being about others or other times")
	}
}

func TestACleanReportSaysWhatItChecked(t *testing.T) {
	healthy := []string{
		served("Produce", "a", "t"), served("Produce", "b", "t"), served("Fetch", "c", "t"),
		`{"event":"exchange","api":"Fetch","outcome":"answered","client_id":"broker-2-fetcher-0","replica_id":2}`,
		served("Produce", "a", "t"),
	}
	with := func(lines ...string) []string { return slices.Concat(healthy, lines) }
	fetch := func(offset, records, watermark int) string {
		const line = `{"event":"exchange","api":"Fetch","outcome":"answered","client_id":"r","partitions":[{"topic":"t","offset":%d,"records":%d,"high_watermark":%d}]}`
		return fmt.Sprintf(line, offset, records, watermark)
	}
	// Each line takes a second.
	for8s := func(line string) []string { return slices.Repeat([]string{line}, 8) }
	const allClear = "kept making progress"
	for _, c := range []struct {
		source  Source
		lines   []string
		says    string
		isClear bool
	}{
		{Traffic, healthy, "IMPACTS 2 writers and 1 reader kept making progress for 4 s. FINDINGS No known problem shows in the 5 exchanges", true},
		{Traffic, with(`{"event":"gap","level":"warn","bytes":100}`), "Not checked: What happened in 1 gap (100 B) is not known.", true},
		{Traffic, with(`{"event":"exchange","api":"Produce","outcome":"answered","client_id":"b","errors":["X"]}`), "1 writer and 1 reader made progress at times within 4 s. Not checked: The last write or read of b failed.", false},
		{Traffic, with(`{"event":"exchange","api":"Produce","outcome":"no_response_expected","client_id":"d"}`), "writes with acks=0 of d", true},
		{Traffic, with(`{"event":"finding","level":"warn"}`), "No stall or loss was established", false},
		{Traffic, []string{fetch(0, 5, 9), fetch(5, 4, 9), fetch(9, 0, 9)}, "1 reader kept making progress for 1 s.", true},
		{Traffic, with(fetch(9, 0, 9)), "for 4 s. 1 reader asked for records, and got none.", true},
		{Traffic, for8s(fetch(9, 0, 9)), "Progress could not be checked", false},
		{Traffic, for8s(fetch(2, 0, 9)), "The last reads of r brought nothing new, though the log was ahead.", false},
		{Traffic, for8s(fetch(2, 7, 9)), "no application was making progress at the end. Not checked: The last reads of r", false},
		{Traffic, with(for8s(served("Produce", "a", "t"))...), "2 writers and 1 reader made progress at times within 12 s.", false},
		{Traffic, with(for8s(served("Produce", "a", "t"))...), "Writes to t went on after the last fetch.", false},
		{Traffic, with(served("Heartbeat", "m", "t")), "Heartbeats came from m, but no fetch.", false},
		{Traffic, append(for8s(served("Fetch", "m", "t")), served("Heartbeat", "m", "t")), "Records went to m, but no commit came.", false},
		{Traffic, with(`{"event":"connection_open","joined_late":true}`), "The input begins while clients were connected.", true},
		{Traffic, nil, "no Kafka exchange was seen", false},
		{Traffic, healthy[3:4], "no application was seen to write or read", false},
		{Traffic, []string{`{"event":"tls","level":"info","decrypted":false}`}, "all that may be Kafka is inside TLS", false},
		{Traffic, []string{`{"event":"exchange","api":"Produce","outcome":"unanswered"}`}, "only the clients' side", false},
		{Traffic, []string{`{"event":"exchange","outcome":"request_missed"}`}, "only the brokers' side", false},
		{Saved, healthy, "or if the first release of kafkatap saved them", false},
		{Saved, []string{`{"event":"leader_change","level":"info"}`}, "they do not show that anyone made progress", false},
		{Cluster, healthy[3:4], "do not show whether its clients are being served", false},
	} {
		r := of(t, Options{Source: c.source}, c.lines...)
		says(t, r, c.says)
		if text := asText(t, r); strings.Contains(text, allClear) != c.isClear || strings.Contains(text, "None") {
			t.Errorf("for %q:\n%s", c.says, text)
		}
	}
}

func TestRoutineErrorsAreNotErrors(t *testing.T) {
	exchange := func(id int, errors string) string {
		return fmt.Sprintf(`{"event":"exchange","conn":1,"broker":"b:1","api":"Heartbeat","correlation_id":%d,"errors":[%s]}`, id, errors)
	}
	apiError := func(id int, name string, routine bool) string {
		level := map[bool]string{true: "debug", false: "warn"}[routine]
		return fmt.Sprintf(`{"event":"api_error","level":%q,"conn":1,"correlation_id":%d,"error":%q,"routine":%t}`, level, id, name, routine)
	}
	r := of(t, Options{},
		exchange(1, `"A"`), apiError(1, "A", true), apiError(1, "A", true),
		exchange(2, `"A","B"`), apiError(2, "A", true), apiError(2, "B", false),
		exchange(3, `"C"`), apiError(3, "C", true), apiError(3, "C", false),
		exchange(4, `"D"`), apiError(3, "D", true),
	)
	expect(t, fmt.Sprint(r.Clients[0].Errors, r.Brokers[0].Errors, r.APIs[0].Errors, r.APIs[0].RoutineErrors, r.APIs[0].ErrorCounts), "3 3 3 1 map[B:1 C:1 D:1]")

	for _, api := range ofRecording(t, "healthy").APIs {
		if api.Errors > 0 || api.API == "JoinGroup" && api.RoutineErrors == 0 {
			t.Errorf("healthy %s has %d errors, and %d routine ones: %v", api.API, api.Errors, api.RoutineErrors, api.ErrorCounts)
		}
	}
}

func TestIdleTopicsFoldIntoALine(t *testing.T) {
	lines := []string{served("Produce", "shop", "orders"), `{"event":"partition_state","topic":"broken","partition":0,"leader":-1}`}
	for i := range 7 {
		lines = append(lines, fmt.Sprintf(`{"event":"partition_state","topic":"idle%d","partition":0,"leader":1}`, i))
	}
	r := of(t, Options{}, lines...)
	says(t, r, "7 idle topics: idle0, idle1, idle2, idle3, idle4 and 2 more", "broken-0", "orders-0")
	if text := asText(t, r); strings.Contains(text, "idle0-0") || len(r.Topics) != 9 {
		t.Error(text)
	}
	says(t, of(t, Options{Source: Cluster}, lines...), "idle6-0")
}

func TestTLSWithoutKeysIsSummedUpByBroker(t *testing.T) {
	const at = `"broker":"10.0.0.1:9093","encrypted":true`
	r := of(t, Options{},
		`{"event":"connection_open",`+at+`}`, `{"event":"tls","level":"info","decrypted":false,`+at+`}`, `{"event":"connection_open",`+at+`}`,
		`{"event":"encrypted_exchange","request_bytes":100,"response_bytes":20,"latency_ms":4,`+at+`}`,
		`{"event":"encrypted_exchange","request_bytes":50,`+at+`}`,
		`{"event":"connection_close","reset":true,`+at+`}`,
	)
	says(t, r, "2 connections (2 in TLS without keys)", "10.0.0.1:9093 2 1 2 150 B 20 B 4.00 ms 4.00 ms 4.00 ms")
}
