package filter

import (
	"encoding/json"
	"strings"
	"testing"
	"time"

	"kafkatap/decode/event"
)

const saved = `{"ts":"2026-01-31T23:59:00Z","level":"warn","event":"exchange","msg":"hello","api":"Produce","latency_ms":120.5,"acks":0,
"topics":["orders","audit"],"isr":[1,2],"apis":{"Fetch":[4,18]},"value":"{\"id\":9007199254740993}",
"partitions":[{"partition":0,"offset":9007199254740993},{"partition":1}],
"request":{"acks":0,"topics":[{"topic":"orders","partitions":[{"partition":3,"fetch_offset":9007199254740993}]}]}}`

func sample(t testing.TB) (e *event.Event) {
	if err := json.Unmarshal([]byte(saved), &e); err != nil {
		t.Fatal(err)
	}
	return e
}

var verdicts = map[string]bool{
	`api == "Produce" && latency_ms > 100`: true, `"orders" in topics`: true, `request.acks == 0`: true, `acks == 0`: true,
	`partition == 0`: false, `partition != 0`: false, `partition < 1`: false, `not (partition == 0)`: true,
	`group not in ["a"]`: false, `not (group in ["a"])`: true, `api not in ["Fetch"]`: true, `group not contains "a"`: false,
	`partition > 1 || acks == 0`: true, `partition + 1 > 0 || acks == 0`: true, `len(group) == 0 || acks == 0`: true,
	`error == nil`: true, `error`: false, `!injected`: true, `acks`: true, `(partition ?? 7) == 7`: true, `response.error_code != 0`: false,
	`level >= "warn"`: true, `level >= "error"`: false, `ts > "2026-01-31 23:00:00"`: true, `ts.Hour() == 23`: true, `msg matches "^h"`: true,
	`partitions.offset == 9007199254740993`: true, `partitions.offset == 9007199254740992`: false,
	`request.topics.partitions.fetch_offset > 9007199254740992`: true, `fromJSON(value).id == 9007199254740992`: false, `fromJSON(value).id > 1`: true,
	`any(partitions, .partition == 1 && .offset > 0)`: false, `any(partitions, .partition == 0 && .offset > 0)`: true, `count(partitions, .offset) == 1`: true,
	`request.topics[0].topic == "orders"`: true, `request.topics[5].topic == "orders"`: false, `topics != "orders"`: false, `topics startsWith "aud"`: true,
	`isr == [1, 2]`: true, `len(isr) < 3`: true, `apis.Fetch[1] == 18`: true, `toJSON(partitions) contains "offset"`: true, `acks in 0..1`: true,
	`let n = -acks; n == 0`: true, `count > 1`: false, `upper(api[0:2]) == "PR"`: true, `"acks" in request`: true,
}

func TestExpressions(t *testing.T) {
	for source, want := range verdicts {
		f, err := New(Options{Expression: source})
		if err != nil {
			t.Errorf("%s: %v", source, err)
		} else if got := f.Match(sample(t)); got != want || f.Notes() != nil {
			t.Errorf("%s is %t %v", source, got, f.Notes())
		}
	}
}

func TestMistakesAreExplained(t *testing.T) {
	for source, want := range map[string]string{
		`latency > 1`: "latency_ms?", `topik == "a"`: "topic?", `request.ack == 0`: "request.acks?", `max_wait_millis > 1`: "request.max_wait_millis?",
		`any(partitions, .ofset > 1)`: "partitions.offset?", `api == "produce"`: `"Produce"?`, `api in ["Fetch", "Metdata"]`: `"Metadata"?`,
		`event == "rebalanse"`: `"rebalance"?`, `"NOT_LEADER" in errors`: `"NOT_LEADER_OR_FOLLOWER"?`, `partition == "0"`: "holds a number",
		`api = "Fetch"`: "==", `ts > "noon"`: "not a time", `msg matches "("`: "regexp", `api ==`: "character", `lenn(isr) > 1`: "no function",
	} {
		if _, err := New(Options{Expression: source}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %s", source, err, want)
		}
	}
}

func TestWhatCouldNotBeJudgedIsNoted(t *testing.T) {
	nameless := sample(t)
	nameless.Topics = []string{"q6k0RxXcT0y1cO3Yw1kB9A"}
	for want, options := range map[string]Options{"failed on 1 event": {Expression: `int(api) > 1`}, "skipped 1 event": {Topics: []string{"orders"}}} {
		f, _ := New(options)
		if f.Match(nameless) || !strings.Contains(strings.Join(f.Notes(), ""), want) {
			t.Errorf("got %q, want %s", f.Notes(), want)
		}
	}
}

func TestMoments(t *testing.T) {
	start := sample(t).Time
	for text, want := range map[string]time.Duration{
		"+30s": 30 * time.Second, "10m": 50 * time.Minute, "00:01": 2 * time.Minute, "23:58:59.5": -time.Second / 2,
		"2026-02-01 00:00:00": time.Minute, "2026-02-01T01:00:00+01:00": time.Minute, "1769903940.25": time.Second / 4,
	} {
		if moment, err := ParseMoment(text, start.Add(time.Hour)); err != nil || moment(start).Sub(start) != want {
			t.Errorf("%s is not %v after the start (%v)", text, want, err)
		}
	}
	if _, err := ParseMoment("30", start); err == nil {
		t.Error("a number without a unit was accepted")
	}
}

func FuzzExpression(f *testing.F) {
	for source := range verdicts {
		f.Add(source)
	}
	e := sample(f)
	f.Fuzz(func(_ *testing.T, source string) {
		if filter, err := New(Options{Expression: source}); err == nil {
			filter.Match(e)
		}
	})
}
