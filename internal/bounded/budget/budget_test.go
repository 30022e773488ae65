package budget

import (
	"slices"
	"testing"
	"testing/fstest"
	"time"
)

const mib = 1 << 20

func ledgerOf(limit int64) *ledger {
	l := new(ledger)
	l.limit.Store(limit)
	return l
}

func TestLargeThingsCannotStarveSmallOnes(t *testing.T) {
	l := ledgerOf(100 * mib)
	l.collected(20 * mib)
	if !l.take(60*mib) || l.take(10*mib) || !l.take(Large) {
		t.Fatalf("%d bytes were taken", l.taken.Load())
	}
	l.give(60 * mib)
	if l.take(60 * mib) {
		t.Error("garbage was handed out before it was collected")
	}
	l.collected(20 * mib)
	if !l.take(60 * mib) {
		t.Error("what was collected is still not free")
	}
}

func TestNothingIsRefusedWithoutABudget(t *testing.T) {
	l := ledgerOf(0)
	l.collected(1 << 40)
	if !l.take(1<<40) || l.exceeds(fullPercent) {
		t.Error("something was refused")
	}
}

func TestTheOldestRowsGoAndOnlyWhenCrowded(t *testing.T) {
	l := ledgerOf(100 * mib)
	start := time.Unix(1e9, 0)
	// Each row takes a MiB, and one comes every minute.
	var rows []time.Time
	collect := func() int64 { return int64(len(rows)) * mib }
	forget := func(before time.Time) {
		had := len(rows)
		rows = slices.DeleteFunc(rows, before.After)
		l.forgotten.Add(int64(had - len(rows)))
	}
	for i := range 500 {
		now := start.Add(time.Duration(i) * time.Minute)
		rows = append(rows, now)
		l.collected(collect())
		l.review(now, collect, forget)
		if len(rows) > crowdedPercent || len(rows) < min(i+1, relievedPercent/2) || i < crowdedPercent-1 && len(rows) != i+1 {
			t.Fatalf("%d of %d rows are kept", len(rows), i+1)
		}
		if !rows[len(rows)-1].Equal(now) {
			t.Fatal("the newest row went")
		}
	}
}

func TestTheDefaultFollowsTheCgroup(t *testing.T) {
	for name, c := range map[string]struct {
		files map[string]string
		want  int64
	}{
		"no cgroups": {nil, Default},
		"no limit":   {map[string]string{"proc/self/cgroup": "0::/\n", "sys/fs/cgroup/memory.max": "max\n"}, Default},
		"a high one": {map[string]string{"proc/self/cgroup": "0::/\n", "sys/fs/cgroup/memory.max": "536870912\n"}, Default},
		"a parent's": {map[string]string{"proc/self/cgroup": "0::/a/b\n", "sys/fs/cgroup/a/b/memory.max": "max\n", "sys/fs/cgroup/a/memory.max": "134217728\n"}, 96 * mib},
		"version 1 in a container": {map[string]string{
			"proc/self/cgroup": "5:cpu:/x\n4:memory:/docker/1\n0::/\n", "sys/fs/cgroup/memory/memory.limit_in_bytes": "335544320\n",
		}, 240 * mib},
	} {
		root := fstest.MapFS{}
		for path, content := range c.files {
			root[path] = &fstest.MapFile{Data: []byte(content)}
		}
		if got := ForMachine(root); got != c.want {
			t.Errorf("%s: %d, not %d", name, got, c.want)
		}
	}
}
