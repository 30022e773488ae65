//go:build linux

package main

import (
	"fmt"

	"kafkatap/internal/testkit/drill/plan"
	"kafkatap/internal/testkit/drill/truth"
)

// checkFlowing passes once the consumer has processed a record of each partition.
func (d *drill) checkFlowing(pair plan.Pair) error {
	entries, err := truth.ReadLog(d.files.logs(), pair.Consumer)
	if err != nil {
		return err
	}
	partitions := map[int32]bool{}
	for _, e := range entries {
		if e.Event == truth.Processed {
			partitions[e.Partition] = true
		}
	}
	if len(partitions) < len(pair.Replicas) {
		return fmt.Errorf("%s has read %d of %d partitions; see %s", pair.Consumer, len(partitions), len(pair.Replicas), d.files.logs())
	}
	return nil
}

// checkRecovered passes if nobody is hurt at this moment.
func (d *drill) checkRecovered() error {
	sofar := d.recording
	sofar.Capture.Last = now()
	if err := sofar.ReadLogs(d.files.logs()); err != nil {
		return err
	}
	for _, c := range sofar.Clients {
		for _, h := range c.Harms {
			if h.Last.Equal(sofar.Capture.Last) {
				return fmt.Errorf("%s is still hurt", c.ID)
			}
		}
	}
	return nil
}

// checkStaging refuses a drill in which something other than its fault happened.
func (d *drill) checkStaging() error {
	for _, a := range d.applications {
		// One that the drill has killed has the code -1.
		if !a.running() && a.cmd.ProcessState.ExitCode() > 0 {
			return fmt.Errorf("%s has failed; see %s", a.clientID, d.files.logs())
		}
	}
	mayExit := d.plan.Fault == plan.MemberExits
	if !d.producer.running() || !d.consumer.running() && !mayExit {
		return fmt.Errorf("a victim has ended; see %s", d.files.logs())
	}
	for _, c := range d.recording.Clients {
		for _, e := range c.Episodes() {
			if e.Serious && (d.plan.Fault == plan.None || e.Last.Before(d.recording.Fault.First)) {
				return fmt.Errorf("%s was hurt for %s without a fault: is the machine overloaded?", c.ID, e.Duration())
			}
		}
	}
	return nil
}
