package sidecar

import (
	"os"
	"slices"
	"testing"

	"kafkatap/internal/output/metrics"
	"kafkatap/internal/output/report"
	"kafkatap/internal/testkit/replay"
)

func TestTheLagOfAGroupBehindAnOpenTransaction(t *testing.T) {
	file, err := os.ReadFile(replay.Path("incidents/hung-txn.pcap.gz"))
	if err != nil {
		t.Fatal(err)
	}
	collector := report.New(report.Options{})
	replay.Into(t, file, collector)
	want := []metrics.Lag{{Group: "ledger-g", Topic: "ledger", Records: 273 - 2}}
	if got := lags(collector.Snapshot()); !slices.Equal(got, want) {
		t.Errorf("got %+v", got)
	}
}
