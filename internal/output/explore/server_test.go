package explore_test

import (
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"kafkatap/internal/testkit/replay"
)

func expect(t *testing.T, got string, wanted ...string) {
	t.Helper()
	for _, want := range wanted {
		if !strings.Contains(got, want) {
			t.Errorf("no %s in %.1500s", want, got)
		}
	}
}

func TestOnlyTheTokenAtALocalNameGetsIn(t *testing.T) {
	address := explore(t, replay.Path("healthy.pcap"))
	root := address[:strings.LastIndex(address[:len(address)-1], "/")+1]
	for _, route := range []string{"", "status", "report", "events?count=1", "events/1", "events.json", "conversation", "journeys", "fields"} {
		expect(t, get(t, address+route), "200 ")
		expect(t, ask(t, http.MethodGet, address+route, "localhost:8080"), "200 ")
		expect(t, ask(t, http.MethodGet, address+route, "kafkatap.example"), "403 The explorer answers only")
		expect(t, get(t, root+route), "403 Open the whole address")
		expect(t, get(t, root+strings.Repeat("A", 26)+"/"+route), "403 Open the whole address")
	}
}

func TestMistakesAreExplained(t *testing.T) {
	address := explore(t, replay.Path("healthy.pcap"))
	for route, want := range map[string]string{
		"events?q=latency>1": `400 there is no field "latency": did you mean latency_ms?`, "events?from=noon": "400 from must be a whole number",
		"events/99999999": "404 that event is not in the window", "events/x": "400 an event's id", "events?q=request_hex": "400 a frame's hex",
		"events?q=int(client_id)": "The filter failed on", "journeys?q=kee": "did you mean key?",
	} {
		expect(t, get(t, address+route), want)
	}
	expect(t, ask(t, http.MethodPost, address+"pause?paused=true", ""), "400 only live traffic")
}

func TestTheCopiedCommandPrintsWhatIsSaved(t *testing.T) {
	address := explore(t, "--port", "9092-9094,1", "--host", "10.20.0.0/16", replay.Path("leader-move.pcap"))
	selection := url.Values{"q": {`api == "Produce" && client_id != "it's"`}, "from": {"1798172660000"}, "to": {"1798172664000"}}.Encode()
	var listing struct {
		Command string
		Matches int
	}
	if err := json.Unmarshal([]byte(get(t, address+"events?"+selection)[4:]), &listing); err != nil || listing.Matches < 10 {
		t.Fatalf("%v: %+v", err, listing)
	}
	words, err := exec.Command("/bin/sh", "-c", `printf '%s\n' `+listing.Command).Output()
	if err != nil {
		t.Fatal(err)
	}
	printed := run(t, append(strings.Split(strings.TrimSpace(string(words)), "\n")[1:], "-V", "-o", "json")...)
	if saved := get(t, address+"events.json?"+selection); saved != "200 "+printed || strings.Count(printed, "\n") != listing.Matches {
		t.Errorf("%s prints\n%.2000s\nbut this is saved:\n%.2000s", listing.Command, printed, saved)
	}
}

func TestAZoomedReportIsThatOfThePeriod(t *testing.T) {
	file := replay.Path("leader-move.pcap")
	address := explore(t, file)
	var want struct{ APIs, Clients json.RawMessage }
	if err := json.Unmarshal([]byte(run(t, "report", "-o", "json", "--since", "1798172660", "--until", "1798172664", file)), &want); err != nil {
		t.Fatal(err)
	}
	got := await(t, `(?s).*"share":1}`, func() string { return get(t, address+"report?from=1798172660000&to=1798172664000") })
	expect(t, got, `"apis":`+string(want.APIs), `"clients":`+string(want.Clients), "NOT_LEADER_OR_FOLLOWER")
}

func TestRecordsAreDecodedWithTheirSchemas(t *testing.T) {
	var answers map[string]json.RawMessage
	recorded, err := os.ReadFile(replay.Path("records/schemas.registry.json"))
	if err := errors.Join(err, json.Unmarshal(recorded, &answers)); err != nil {
		t.Fatal(err)
	}
	registry := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if answers[r.URL.EscapedPath()] == nil {
			w.WriteHeader(http.StatusNotFound)
		}
		_, _ = w.Write(answers[r.URL.EscapedPath()])
	}))
	defer registry.Close()
	withLogin := strings.Replace(registry.URL, "://", "://me:test-password@", 1)
	address := explore(t, "--records", "--schema-registry", withLogin, replay.Path("records/schemas.pcapng"))
	selection := url.Values{"q": {`decoded_value.customer.tier == "GOLD"`}}.Encode()
	expect(t, await(t, `.*"done":true.*`, func() string { return get(t, address+"events?"+selection) }), `"matches":2,`, "--schema-registry="+registry.URL+" ")
	expect(t, await(t, `.*"share":1,.*`, func() string { return get(t, address+"journeys?"+selection) }), `\"id\":9007199254740993`)
}

func TestAZoomedConversationKeepsTheWaitsThatSpanIt(t *testing.T) {
	file := savedEvents(t,
		`"event":"exchange","conn":1,"api":"Metadata","outcome":"unanswered"`,
		`"event":"connection_close","conn":1,"unanswered":1`,
		`"event":"exchange","conn":2,"api":"Produce","outcome":"unanswered"`,
		`"event":"exchange","conn":3,"api":"Heartbeat","latency_ms":5`,
		`"event":"exchange","conn":3,"api":"OffsetCommit","latency_ms":5`,
		`"event":"exchange","conn":4,"api":"Fetch","latency_ms":4000`,
		`"event":"exchange","conn":3,"api":"JoinGroup","latency_ms":1500`,
		`"event":"connection_close","conn":2,"unanswered":1`)
	from := savedEventsStart.Add(3200 * time.Millisecond).UnixMilli()
	route := fmt.Sprintf("conversation?from=%d&to=%d", from, from+300)
	address := explore(t, file)
	got := await(t, `.*"done":true.*`, func() string { return get(t, address+route) })
	if apis := regexp.MustCompile(`"api":"\w+"`).FindAllString(got, -1); !slices.Equal(apis, []string{`"api":"Produce"`, `"api":"Fetch"`}) {
		t.Errorf("%s in %s", apis, got)
	}
}

func TestSavedEventsCanBeExplored(t *testing.T) {
	file := temporaryFile(t, "events.json", run(t, "read", "-V", "-o", "json", replay.Path("leader-move.pcap")))
	expect(t, get(t, explore(t, file)+"events.json?q=response.topics.partitions.error_code==6"), `"errors":["NOT_LEADER_OR_FOLLOWER"]`, `"current_leader"`)
}

func TestNoTemporaryFileIsLeft(t *testing.T) {
	dir := t.TempDir()
	t.Setenv("TMPDIR", dir)
	c := start(t, "explore", replay.Path("healthy.pcap"))
	await(t, "Ctrl-C stops", c.printed)
	c.stop()
	run(t, "report", "-o", "html", replay.Path("healthy.pcap"))
	if left, err := os.ReadDir(dir); err != nil || len(left) > 0 {
		t.Errorf("%v: %v", left, err)
	}
}

func TestASavedPageCitesExchangesButNoSecretOrRecord(t *testing.T) {
	for recording, private := range map[string]string{"sasl": "test-password", "leader-move": "payload-marker"} {
		page := run(t, "report", "-o", "html", replay.Path(recording+".pcap"))
		expect(t, page, `"pieces":[{"from":0,"hex":"0000`)
		if strings.Contains(page, private) || strings.Contains(page, hex.EncodeToString([]byte(private))) {
			t.Errorf("%s: the page holds %s", recording, private)
		}
	}
	t.Setenv("TMPDIR", filepath.Join(t.TempDir(), "absent"))
	expect(t, run(t, "report", "-o", "html", replay.Path("leader-move.pcap")), "Some cited exchanges are missing: cannot make a temporary file", "leader_move")
}

func TestLiveTrafficCanBePausedAndHTTPShowsNoBodies(t *testing.T) {
	c, write := startProxy(t, "--explore", "--http", "127.0.0.1:0")
	address := c.url()
	writes := func() string {
		return get(t, address+"events?count=99&q="+url.QueryEscape(`api == "Produce" || event == "gap"`))
	}
	write(3)
	await(t, `"matches":3,`, writes)
	expect(t, ask(t, http.MethodPost, address+"pause?paused=true", ""), `"paused":true`)
	write(2)
	await(t, `"skipped":2,`, func() string { return get(t, address+"status") })
	ask(t, http.MethodPost, address+"pause?paused=false", "")
	write(1)
	await(t, `(?s)"matches":5,.*paused, and did not keep 2 events`, writes)

	if everything := get(t, address+"events.json"); strings.Contains(everything, "payload-marker") {
		t.Error("records are shown without --records")
	}
	open := await(t, `serving the report at (\S+) `, c.printed)
	expect(t, get(t, open), `id="cited">[]</script>`)
	for _, route := range []string{"events/1", "events.json", strings.SplitN(address, "/", 4)[3]} {
		expect(t, get(t, open+route), "404 ")
	}
}
