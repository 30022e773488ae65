//go:build integration && linux && amd64

package attach

import (
	"encoding/json"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"kafkatap/decode/event"
)

// exchange is what the broker's request log and an event both say.
type exchange struct {
	client, broker     string
	correlationID      int32
	apiKey, apiVersion int16
}

const produceKey = 0

var connectionID = regexp.MustCompile(`^([\d.]+:\d+)-([\d.]+:\d+)`)

// logged returns one client's exchanges, in the order in which the broker finished them.
func logged(clientID string) (all []exchange) {
	for line := range strings.Lines(string(must(os.ReadFile(cluster.Path("1/requests.log"))))) {
		_, text, found := strings.Cut(line, "Completed request:")
		if !found || !strings.HasSuffix(text, "\n") || !strings.Contains(text, `"clientId":"`+clientID+`"`) {
			continue
		}
		var entry struct {
			Connection    string
			IsForwarded   bool
			RequestHeader struct {
				RequestAPIKey, RequestAPIVersion int16
				CorrelationID                    int32
			}
		}
		check(json.Unmarshal([]byte(text), &entry))
		ends := connectionID.FindStringSubmatch(entry.Connection)
		header := entry.RequestHeader
		if !entry.IsForwarded {
			all = append(all, exchange{ends[2], ends[1], header.CorrelationID, header.RequestAPIKey, header.RequestAPIVersion})
		}
	}
	return all
}

// loggedSince leaves out the earlier exchanges, and the one on each of their
// connections that may have been under way, unless that is a write.
func loggedSince(clientID string, earlier []exchange) (later []exchange) {
	wasOpen := map[string]bool{}
	for _, x := range earlier {
		wasOpen[x.client] = true
	}
	for _, x := range logged(clientID)[len(earlier):] {
		if !wasOpen[x.client] || x.apiKey == produceKey {
			later = append(later, x)
		}
		delete(wasOpen, x.client)
	}
	return later
}

// settled returns the log once it has all of an application's writes.
func settled(a *app, writes int) (all []exchange) {
	eventually(a.t, func() error {
		all = logged(a.name)
		others := slices.DeleteFunc(slices.Clone(all), func(x exchange) bool { return x.apiKey == produceKey })
		if len(all)-len(others) < writes {
			return fmt.Errorf("the broker has not logged %d writes", writes)
		}
		return nil
	})
	return all
}

// expectAgreement waits until the events have each wanted exchange, and the
// broker's log has each answered one of the events.
func expectAgreement(t *testing.T, clientID string, want []exchange, events func() []event.Event) {
	t.Helper()
	if len(want) == 0 {
		t.Fatal("the broker logged nothing")
	}
	eventually(t, func() error {
		seen := map[exchange]bool{}
		answering := map[string]bool{}
		all := events()
		known := logged(clientID)
		for _, e := range all {
			if e.Kind == event.Undecoded {
				t.Fatal(e.Msg)
			}
			if e.Kind != event.Exchange || e.ClientID != clientID {
				continue
			}
			x := exchange{e.Client, e.Broker, e.CorrelationID.Value, e.APIKey.Value, e.APIVersion.Value}
			// A client may close with its last request unanswered.
			seen[x] = e.Outcome == "answered" || e.Outcome == "unanswered" && x.apiKey != produceKey && answering[x.client]
			answering[x.client] = answering[x.client] || e.Outcome == "answered"
			if e.Outcome == "answered" && !slices.Contains(known, x) {
				return fmt.Errorf("the broker did not log %+v", x)
			}
		}
		for _, x := range want {
			if !seen[x] {
				return fmt.Errorf("of %d exchanges, the %d seen lack %+v", len(want), len(seen), x)
			}
		}
		return nil
	})
	connections := map[string]bool{}
	for _, x := range want {
		connections[x.client] = true
	}
	t.Logf("%d exchanges on %d connections agree", len(want), len(connections))
}

// expectTLS checks who each decrypted connection is said to belong to.
func expectTLS(t *testing.T, events []event.Event, pid int, version string) {
	t.Helper()
	decrypted := 0
	for _, e := range events {
		if e.Kind == event.Exchange && (e.PID != int64(pid) || e.Process == "") {
			t.Fatalf("not of process %d, but %d: %s", pid, e.PID, e.Msg)
		}
		if e.Kind == event.TLS && e.Decrypted.Value && e.TLSVersion == version {
			decrypted++
		}
	}
	if decrypted == 0 {
		t.Errorf("no connection with TLS %s was decrypted", version)
	}
}
