package explore_test

import (
	"encoding/hex"
	"encoding/json"
	"fmt"
	"net/url"
	"strings"
	"testing"

	"kafkatap/decode/event"
	"kafkatap/internal/testkit/replay"
)

// zooKeeperDetail is what the explorer sends of an exchange.
type zooKeeperDetail struct {
	Request, Response struct{ Pieces []struct{ Hex string } }
}

func (d *zooKeeperDetail) hex() (all string) {
	for _, piece := range append(d.Request.Pieces, d.Response.Pieces...) {
		all += piece.Hex
	}
	return all
}

// zk-expiry begins in mid-stream, so its writes are held back. zk-topic has watches that are.
func TestZooKeeperIsShownAsReadPrintsIt(t *testing.T) {
	const filter = `event == "zookeeper_exchange"`
	for _, name := range []string{"zk-expiry", "zk-topic", "zk-secrets", "every-op"} {
		path := replay.Path("zookeeper/" + name + ".pcap.gz")
		address := explore(t, path)
		selection := url.Values{"q": {filter}}.Encode()
		saved := strings.Split(get(t, address+"events.json?"+selection)[4:], "\n")
		for i, printed := range strings.Split(run(t, "read", "-V", "-o", "json", "-Y", filter, path), "\n") {
			if i >= len(saved) || saved[i] != printed {
				t.Fatalf("%s: read prints\n%s\nbut this is saved:\n%s", name, printed, saved[min(i, len(saved)-1)])
			}
		}

		var listing struct{ Rows []struct{ ID int } }
		decodeJSON(t, get(t, address+"events?count=150&"+selection)[4:], &listing)
		dumped := strings.Split(run(t, "read", "-vx", "-o", "json", "-Y", filter, path), "\n")
		for i, row := range listing.Rows {
			var e event.Event
			var detail zooKeeperDetail
			decodeJSON(t, dumped[i], &e)
			decodeJSON(t, get(t, fmt.Sprint(address, "events/", row.ID))[4:], &detail)
			if shown := detail.hex(); shown != e.RequestHex+e.ResponseHex || strings.Contains(shown, hex.EncodeToString([]byte("FAKE-"))) {
				t.Fatalf("%s: %s has the bytes %s", name, e.Msg, shown)
			}
		}
	}
}

func TestAZooKeeperFieldKnowsItsBytes(t *testing.T) {
	address := explore(t, replay.Path("zookeeper/zk-topic.pcap.gz"))
	var listing struct{ Rows []struct{ ID int } }
	decodeJSON(t, get(t, address+"events?count=1&"+url.Values{"q": {`op == "create" && path == "/brokers/topics/orders"`}}.Encode())[4:], &listing)
	if len(listing.Rows) != 1 {
		t.Fatal("the topic's creation is not listed")
	}
	expect(t, get(t, fmt.Sprint(address, "events/", listing.Rows[0].ID)), `"name":"zxid"`, `"value":"/brokers/topics/orders"`, `"from":12,"to":38`, "asked to create topic orders")
}

func decodeJSON[T any](t *testing.T, text string, into *T) {
	t.Helper()
	if err := json.Unmarshal([]byte(text), into); err != nil {
		t.Fatalf("%v: %s", err, text)
	}
}
