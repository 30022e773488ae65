package report

import (
	"fmt"
	"testing"
)

func TestATransactionIsFollowedThroughTheTraffic(t *testing.T) {
	exchange := func(clientID, api, more string) string {
		return fmt.Sprintf(`{"event":"exchange","outcome":"answered","transactional_id":"tx","client_id":%q,"api":%q%s}`, clientID, api, more)
	}
	write := func(offset int) string {
		return exchange("old", "Produce", fmt.Sprintf(`,"partitions":[{"topic":"t","partition":0,"offset":%d}]`, offset))
	}
	const fenced = `,"errors":["PRODUCER_FENCED"]`
	lines := []string{
		exchange("old", "InitProducerId", `,"timeout_ms":1500`),
		write(0),
		`{"event":"transaction","transactional_id":"tx","client_id":"old","result":"commit"}`,
		write(2),
		write(3),
		exchange("old", "Produce", fenced),
		exchange("old", "EndTxn", fenced),
		exchange("new", "InitProducerId", ""),
		exchange("new", "AddOffsetsToTxn", ""),
		exchange("old", "Produce", fenced),
	}
	for count, want := range map[int]string{
		3:  "tx old idle 1.5 s 1 0",
		5:  "tx old open 03:04:08 1 s 1.5 s t-0 at 2 1 0",
		7:  "tx old fenced, past its timeout 03:04:08 2 s 1.5 s t-0 at 2 1 0",
		10: "tx new open 03:04:13 1 s 1.5 s 1 0",
	} {
		says(t, of(t, Options{}, lines[:count]...), want)
	}
}

func TestCoordinatorsAndLeadersDescribeOneTransaction(t *testing.T) {
	r := of(t, Options{Source: Cluster},
		`{"event":"transaction_state","producer_id":7,"topic":"t","partition":0,"offset":40}`,
		`{"event":"transaction_state","producer_id":8,"topic":"t","partition":1,"offset":5}`,
		`{"event":"transaction_state","transactional_id":"tx","producer_id":7,"state":"Ongoing","first":"2026-01-02T03:03:07Z","timeout_ms":90000,"topic":"t","partition":0}`,
	)
	var got string
	for _, tx := range r.Transactions {
		got += fmt.Sprintln(tx.TransactionalID, tx.ProducerID.Value, tx.State, tx.OpenMillis.Value, len(tx.Partitions), tx.Partitions[0].FirstOffset.Value)
	}
	expect(t, got, "tx 7 open 60000 1 40\n 8 open 0 1 5\n")
}

func TestTheLastStableOffsetIsShownWhileItIsLower(t *testing.T) {
	const fetch = `{"event":"exchange","api":"Fetch","partitions":[{"topic":"t","partition":0,"high_watermark":9%s}]}`
	held := fmt.Sprintf(fetch, `,"last_stable_offset":0`)
	says(t, of(t, Options{}, held), "high watermark last stable t-0 9 0")
	if p := of(t, Options{}, held, fmt.Sprintf(fetch, "")).Topics[0].Partitions[0]; p.LastStableOffset.Known {
		t.Errorf("%+v", p)
	}
}

func TestAClusterIsAskedForTheLastStableOffset(t *testing.T) {
	lines := []string{
		`{"event":"exchange","api":"ListOffsets","partitions":[{"topic":"t","partition":0,"offset":9,"high_watermark":9}]}`,
		`{"event":"exchange","api":"ListOffsets","read_committed":true,"partitions":[{"topic":"t","partition":0,"offset":4}]}`,
	}
	says(t, of(t, Options{Source: Cluster}, lines...), "high watermark last stable t-0 9 4")
	if p := of(t, Options{}, lines...).Topics[0].Partitions[0]; p.LastStableOffset.Known {
		t.Errorf("a client's seek was taken for the last stable offset: %+v", p)
	}
}
