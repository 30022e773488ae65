package versions

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"kafkatap/decode/event"
)

func textOf(t *testing.T, lines ...string) string {
	t.Helper()
	c := New(1000)
	for _, line := range lines {
		var e event.Event
		if err := json.Unmarshal([]byte(line), &e); err != nil {
			t.Fatal(err)
		}
		c.Event(&e)
	}
	var out strings.Builder
	if err := c.Table(false).WriteText(&out); err != nil {
		t.Fatal(err)
	}
	return out.String()
}

func TestAClusterInTheMiddleOfAnUpgrade(t *testing.T) {
	got := textOf(t,
		`{"event":"version_negotiation","broker":"10.0.0.1:9092","apis":{"Produce":[0,2],"Fetch":[4,4],"LeaderAndIsr":[0,5]}}`,
		`{"event":"version_negotiation","broker":"10.0.0.2:9092","broker_id":2,"apis":{"Produce":[90,99],"Fetch":[4,4],"UNKNOWN(300)":[0,1]}}`,
		`{"event":"version_negotiation","broker":"10.0.0.2:9093","broker_id":2,"apis":{"Vote":[0,2]}}`,
		`{"event":"connection_failed","broker":"10.0.0.3:9092","broker_id":3,"msg":"refused"}`,
		`{"event":"exchange","broker":"10.0.0.1:9092","broker_id":1,"client":"[::1]:5","client_id":"old\u001b","api_key":0,"api_version":2}`,
		`{"event":"exchange","broker":"10.0.0.1:9092","broker_id":1,"client":"[::1]:6","client_id":"new","api_key":0,"api_version":3}`,
		`{"event":"broker_state","broker_id":1,"address":"kafka-1:9092","rack":"a"}`,
	)
	for _, want := range []string{
		"kafka-1:9092 (id: 1 rack: a isFenced: false) -> (\n\tProduce(0): 0 to 2 [unusable: node too old],\n\tFetch(1): 4 [usable: 4],\n\tListOffsets(2): UNSUPPORTED,\n",
		"10.0.0.2:9092 (id: 2 rack: null isFenced: false) -> (\n\tProduce(0): 90 to 99 [unusable: node too new],\n",
		"\tUNKNOWN(300): 0 to 1\n)\n",
		"10.0.0.3:9092 (id: 3 rack: null isFenced: false) -> ERROR: refused\n",
		"Brokers differ on:\n\tProduce: 0 to 2 at kafka-1:9092; 90 to 99 at 10.0.0.2:9092\n\tLeaderAndIsr: 0 to 5 at kafka-1:9092; not offered at 10.0.0.2:9092\n\tUNKNOWN",
		"(KIP-896):\n\told\\x1b at ::1: Produce v2 (needs v3)\n",
	} {
		if !strings.Contains(got, want) {
			t.Errorf("no %q in\n%s", want, got)
		}
	}
	if strings.Contains(got, "Produce v3 (needs") {
		t.Error("the oldest version that Kafka 4 accepts is said to be refused")
	}
}

func TestOldJoinGroupNeedsKafka401(t *testing.T) {
	for version, needsIt := range []bool{true, true, false} {
		got := textOf(t, fmt.Sprintf(`{"event":"exchange","client":"[::1]:5","client_id":"app","api_key":11,"api_version":%d}`, version))
		warns := strings.Contains(got, fmt.Sprintf("\tapp at ::1: JoinGroup v%d (needs Kafka 4.0.1 or later)\n", version))
		if warns != needsIt || strings.Contains(got, "accepts every version") == needsIt {
			t.Errorf("JoinGroup v%d gives\n%s", version, got)
		}
	}
}
