//go:build linux && integration

package main

import (
	"errors"
	"path/filepath"
	"testing"
	"time"
)

func TestTheProxyKeepsToItsBudget(t *testing.T) {
	// The benchmark's static build would compile every package again.
	kafkatap := filepath.Join(t.TempDir(), "kafkatap")
	if err := command("go", "build", "-o", kafkatap, "kafkatap/cmd/kafkatap"); err != nil {
		t.Fatal(err)
	}
	s := newStrains()
	run := func(t *testing.T, budgetMiB int, flags []string, load func() error) *strainedProxy {
		t.Helper()
		p, err := s.startProxy(append([]string{kafkatap, "proxy"}, flags...))
		if err != nil {
			t.Fatal(err)
		}
		if err := load(); err != nil {
			t.Error(err)
		}
		peak, err := p.finish()
		// Go's memory limit is soft: a collector that lacks processor time passes it a little.
		if err != nil || peak > budgetMiB+budgetMiB/8 {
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
			loads := []func() error{s.hugeMetadata, s.describeCluster, s.eightLargeClients, s.zooKeeperSessions, func() error { return s.newNames(8000) }}
			err := together(len(loads), func(i int) error { return loads[i]() })
			return errors.Join(err, s.visitExplorer(), getPage("http://"+s.http+"/report.json", discard))
		})
		if p.sheddings.Load() == 0 {
			t.Error("nothing names --max-memory")
		}
	})
}
