//go:build linux

package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"time"

	"kafkatap/internal/testkit/drill/plan"
	"kafkatap/internal/testkit/drill/truth"
)

// drill stages and records one plan.
type drill struct {
	plan     plan.Plan
	files    files
	cluster  *cluster
	programs string

	victims, bystanders *host
	applications        []*application
	producer, consumer  *application // the victims
	capture             *capture
	recording           truth.Recording
}

func (d *drill) run(ctx context.Context) error {
	d.recording.Plan = d.plan
	err := d.prepare(ctx)
	if err == nil {
		err = d.play(ctx)
	}
	if err := errors.Join(err, d.cleanUp(ctx)); err != nil {
		return err
	}
	return d.recording.Save(d.files.recording())
}

func (d *drill) prepare(ctx context.Context) (err error) {
	c := d.cluster
	c.drills++
	if err := os.RemoveAll(d.files.logs()); err != nil {
		return err
	}
	if err := os.MkdirAll(d.files.logs(), 0o755); err != nil {
		return err
	}
	d.victims, err = c.addHost("victims", 0)
	if err != nil {
		return err
	}
	d.bystanders, err = c.addHost("bystanders", 128)
	if err != nil {
		return err
	}
	if err := c.awaitHealth(ctx); err != nil {
		return err
	}
	limit := choose(d.plan.Fault == plan.TooLarge, smallTopicLimit, usualTopicLimit)
	if err := c.createTopic(ctx, d.plan.Victims, limit); err != nil {
		return err
	}
	if err := c.createTopic(ctx, d.plan.Bystanders, usualTopicLimit); err != nil {
		return err
	}
	if err := c.awaitHealth(ctx, d.plan.Victims.Topic, d.plan.Bystanders.Topic); err != nil {
		return err
	}
	return c.writeBacklog(ctx, d.plan.Victims, d.files.logs())
}

func (d *drill) play(ctx context.Context) error {
	if !d.plan.MidStream {
		if err := d.startCapture(); err != nil {
			return err
		}
	}
	if err := d.startApplications(ctx); err != nil {
		return err
	}
	if d.plan.MidStream {
		if err := d.startCapture(); err != nil {
			return err
		}
	}
	if err := sleep(ctx, millis(d.plan.BeforeMillis)); err != nil {
		return err
	}
	if err := d.stageFault(ctx); err != nil {
		return err
	}
	d.recording.Capture.Last = now()
	if err := d.capture.save(d.files.capture()); err != nil {
		return err
	}
	if err := d.recording.ReadLogs(d.files.logs()); err != nil {
		return err
	}
	return d.checkStaging()
}

func now() time.Time { return time.Now().UTC().Truncate(time.Millisecond) }

func (d *drill) startCapture() (err error) {
	d.capture, err = startCapture(d.cluster)
	d.recording.Capture.First = now()
	return err
}

// startApplications returns when records flow through every partition.
func (d *drill) startApplications(ctx context.Context) (err error) {
	// A consumer that is cut off is hurt only if its producer gets through.
	cutsOff := d.plan.Fault == plan.BlackHole || d.plan.Fault == plan.Forget
	producerHost := choose(cutsOff && d.plan.Variant == plan.Reads, d.bystanders, d.victims)
	d.producer, d.consumer, err = d.startPair(d.plan.Victims, producerHost, d.victims)
	if err != nil {
		return err
	}
	if _, _, err := d.startPair(d.plan.Bystanders, d.bystanders, d.bystanders); err != nil {
		return err
	}
	return await(ctx, 40*time.Second, func() error {
		return errors.Join(d.checkFlowing(d.plan.Victims), d.checkFlowing(d.plan.Bystanders))
	})
}

func (d *drill) startPair(pair plan.Pair, producerHost, consumerHost *host) (producer, consumer *application, err error) {
	consumer, err = d.start(consumerHost, pair, "consumer", pair.Consumer)
	if err != nil {
		return nil, nil, err
	}
	producer, err = d.start(producerHost, pair, "producer", pair.Producer)
	if err != nil {
		return nil, nil, err
	}
	go producer.feed(pair)
	return producer, consumer, nil
}

func (d *drill) stageFault(ctx context.Context) error {
	d.recording.Fault.First = now()
	undo, err := d.inject(ctx)
	if err != nil {
		return fmt.Errorf("cannot stage %s: %w", d.plan.Fault, err)
	}
	length := millis(d.plan.FaultMillis)
	if d.plan.Fault == plan.Kill || d.plan.Fault == plan.Restart || d.plan.Fault == plan.BelowMinISR {
		length -= 4 * time.Second // the broker takes at least this long to start
	}
	if err := sleep(ctx, length-time.Since(d.recording.Fault.First)); err != nil {
		return err
	}
	if d.plan.Fault.Permanent() {
		d.recording.Fault.Last = now()
		return nil
	}
	if err := undo(); err != nil {
		return fmt.Errorf("cannot end %s: %w", d.plan.Fault, err)
	}
	d.recording.Fault.Last = now()
	// A client that does not recover in time is hurt to the end of the capture.
	_ = await(ctx, 12*time.Second, d.checkRecovered)
	return sleep(ctx, millis(d.plan.AfterMillis))
}

func (d *drill) cleanUp(ctx context.Context) error {
	if d.capture != nil {
		d.capture.abandon()
	}
	errs := []error{d.cluster.stopDropping()}
	for _, a := range d.applications {
		a.kill()
	}
	for _, h := range []*host{d.victims, d.bystanders} {
		if h != nil {
			errs = append(errs, h.remove())
		}
	}
	errs = append(errs,
		os.RemoveAll(d.trigger(d.plan.Victims.Consumer)),
		d.cluster.deleteTopic(ctx, d.plan.Victims.Topic),
		d.cluster.deleteTopic(ctx, d.plan.Bystanders.Topic),
	)
	return errors.Join(errs...)
}
