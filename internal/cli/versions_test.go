package cli

import (
	"encoding/json"
	"os"
	"slices"
	"strings"
	"testing"

	"kafkatap/internal/output/versions"
	"kafkatap/internal/testkit/replay"
)

// brokerBlocks sorts the brokers, which Kafka's tool lists in no order.
func brokerBlocks(text string) []string {
	return slices.Sorted(strings.SplitSeq(strings.TrimSpace(text)+"\n", "\n)\n"))
}

func TestVersionsPrintsWhatKafkasToolPrinted(t *testing.T) {
	want, err := os.ReadFile(replay.Path("api-versions.clients.txt"))
	if err != nil {
		t.Fatal(err)
	}
	got := runCommand(t, nil, "versions", replay.Path("api-versions.pcap"))
	brokers, clients, _ := strings.Cut(got.stdout, "\nClients use:")
	if !slices.Equal(brokerBlocks(brokers), brokerBlocks(string(want))) || !strings.Contains(clients, "Kafka 4 accepts") {
		t.Errorf("%+v", got)
	}
	saved := readRecording(t, "api-versions", "-v", "-o", "json").stdout
	if again := runCommand(t, []byte(saved), "versions", "-"); again.stdout != got.stdout {
		t.Errorf("from saved events: %+v", again)
	}
}

func TestVersionsNamesTheClientsThatKafka4Refuses(t *testing.T) {
	var table versions.Table
	if err := json.Unmarshal([]byte(runCommand(t, nil, "versions", "-o", "json", replay.Path("old-cluster.pcap")).stdout), &table); err != nil {
		t.Fatal(err)
	}
	var refused []string
	for _, client := range table.Clients {
		if client.Refused {
			refused = append(refused, client.ClientID)
		}
	}
	if got := strings.Join(refused, " "); got != "python-0.10 python-0.10-gzip python-0.9 python-sasl-v0" || len(table.Clients) != 7 {
		t.Errorf("of %d clients, refused: %s", len(table.Clients), got)
	}
	if len(table.Brokers) != 3 || table.Notes != nil {
		t.Errorf("%d brokers, and the notes %q", len(table.Brokers), table.Notes)
	}
}
