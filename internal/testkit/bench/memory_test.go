//go:build linux && integration

package main

import (
	"testing"
	"time"
)

func TestTheProxyKeepsToItsBudget(t *testing.T) {
	b := bench{dir: t.TempDir()}
	if err := b.build(); err != nil {
		t.Fatal(err)
	}
	s := newStrains()
	run := func(t *testing.T, budgetMiB int, flags []string, load func() error) *strainedProxy {
		t.Helper()
		p, err := s.startProxy(append([]string{b.kafkatap, "proxy"}, flags...))
		if err != nil {
			t.Fatal(err)
		}
		if err := load(); err != nil {
			t.Error(err)
		}
		peak, err := p.finish()
		if err != nil || peak > budgetMiB {
			t.Errorf("the peak was %d MiB (%v)", peak, err)
		}
		return p
	}

	t.Run("a large cluster fits the default", func(t *testing.T) {
		p := run(t, 256, nil, func() error {
			if err := s.describeCluster(); err != nil {
				return err
			}
			// Tracking follows forwarding.
			for end := time.Now().Add(2 * time.Minute); ; time.Sleep(2 * time.Second) {
				partitions, groups, err := s.reported()
				if err != nil || partitions == clusterTopics*topicPartitions && groups == clusterGroups {
					return err
				}
				if time.Now().After(end) {
					t.Errorf("the report has %d partitions and %d groups", partitions, groups)
					return nil
				}
			}
		})
		if p.sheddings.Load() > 0 {
			t.Error("something was shed")
		}
	})

	t.Run("a small budget sheds and says so", func(t *testing.T) {
		flags := []string{"--max-memory", "128MiB", "-x", "--records", "--explore", "--fault", "delay=1ms,rate=0.01"}
		p := run(t, 128, flags, func() error {
			loads := []func() error{s.hugeMetadata, s.clusterAndPages, s.eightLargeClients, s.visitExplorer, s.zooKeeperSessions, func() error { return s.newNames(8000) }}
			return together(len(loads), func(i int) error { return loads[i]() })
		})
		if p.sheddings.Load() == 0 {
			t.Error("nothing names --max-memory")
		}
	})
}
