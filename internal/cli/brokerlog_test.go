package cli

import (
	"bytes"
	"compress/gzip"
	"encoding/json"
	"fmt"
	"os"
	"regexp"
	"strings"
	"testing"

	"kafkatap/decode/event"
	"kafkatap/internal/testkit/replay"
)

// logged is an exchange as the broker itself decoded it.
type logged struct {
	Client, Broker, Outcome string
	CorrelationID           int32  `json:"correlation_id"`
	APIKey                  int16  `json:"api_key"`
	APIVersion              int16  `json:"api_version"`
	ClientID                string `json:"client_id"`
	Request, Response       json.RawMessage
}

func brokerLog(t *testing.T, name string) (rows []logged) {
	file, err := os.Open(replay.Path(name + ".broker.jsonl.gz"))
	if err != nil {
		t.Fatal(err)
	}
	defer file.Close()
	text, err := gzip.NewReader(file)
	if err != nil {
		t.Fatal(err)
	}
	for lines := json.NewDecoder(text); lines.More(); {
		rows = append(rows, logged{})
		if err := lines.Decode(&rows[len(rows)-1]); err != nil {
			t.Fatal(err)
		}
	}
	return rows
}

// values counts the numbers and strings of a body, apart from those under a
// name that skip matches. The broker's names are not kmsg's, so only values
// can be compared.
func values(body json.RawMessage, skip *regexp.Regexp) map[string]int {
	counts := map[string]int{}
	var walk func(json.RawMessage)
	walk = func(raw json.RawMessage) {
		var members map[string]json.RawMessage
		var items []json.RawMessage
		switch {
		case len(raw) == 0, bytes.ContainsAny(raw[:1], "ntf"):
		case raw[0] == '{' && json.Unmarshal(raw, &members) == nil:
			for name, member := range members {
				if skip == nil || !skip.MatchString(name) {
					walk(member)
				}
			}
		case raw[0] == '[' && json.Unmarshal(raw, &items) == nil:
			for _, item := range items {
				walk(item)
			}
		case raw[0] == '"':
			var text string
			_ = json.Unmarshal(raw, &text)
			counts["'"+text]++
		default:
			counts[strings.TrimSuffix(string(raw), ".0")]++
		}
	}
	walk(body)
	return counts
}

var (
	// notShown are the broker's names for secrets and records.
	notShown = regexp.MustCompile(`[rR]ecords|recordSet|requestData|responseData|authBytes|hmac|salt|^value$`)
	// summaries are kafkatap's names for what it works out itself.
	summaries = regexp.MustCompile(`record|batch`)
	// defaults are logged for tagged fields that are not on the wire.
	defaults = map[string]bool{"0": true, "-1": true, "'": true, "'AAAAAAAAAAAAAAAAAAAAAA": true}
)

func disagreement(want, got json.RawMessage, exact bool) string {
	shown := values(got, nil)
	for value, count := range values(want, notShown) {
		if shown[value] < count && !defaults[value] {
			return "it lacks " + value
		}
	}
	if exact {
		known := values(want, nil)
		for value := range values(got, summaries) {
			if value[0] != '\'' && known[value] == 0 {
				return "it has " + value + ", which this version lacks"
			}
		}
	}
	return ""
}

func TestEveryExchangeAgreesWithTheBroker(t *testing.T) {
	for _, name := range replay.Names() {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			exchanges := map[string]*event.Event{}
			for _, e := range parseEvents(t, readRecording(t, name, "-V", "-o", "json").stdout) {
				switch e.Kind {
				case event.Exchange:
					exchanges[fmt.Sprint(e.Client, e.Broker, e.CorrelationID.Value, e.APIKey.Value, e.APIVersion.Value)] = e
				case event.Undecoded:
					t.Error(e.Msg)
				}
			}
			rows := brokerLog(t, name)
			if len(rows) == 0 {
				t.Fatal("the broker's log is empty")
			}
			for _, row := range rows {
				id := fmt.Sprint(row.Client, row.Broker, row.CorrelationID, row.APIKey, row.APIVersion)
				e := exchanges[id]
				if e == nil || e.ClientID != row.ClientID || row.Outcome != "" && string(e.Outcome) != row.Outcome {
					t.Fatalf("%s, %s by %q, came out as %+v", id, row.Outcome, row.ClientID, e)
				}
				// In every-api each field has a value of its own.
				exact := name == "every-api"
				if why := disagreement(row.Request, e.Request.Saved, exact) + disagreement(row.Response, e.Response.Saved, exact); why != "" {
					t.Errorf("%s: %s", id, why)
				}
			}
		})
	}
}
