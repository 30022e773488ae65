//go:build linux

package main

import (
	"context"
	"errors"
	"fmt"
	"log"
	"os"
	"sync"
	"time"

	"kafkatap/internal/testkit/drill/plan"
)

// recordAll records the seeds that the folder lacks.
func recordAll(ctx context.Context, o options) error {
	queue := make(chan int, len(o.seeds))
	for _, seed := range o.seeds {
		if !(files{o.dir, seed}).recorded() {
			queue <- seed
		}
	}
	close(queue)
	if len(queue) == 0 {
		return nil
	}
	if os.Geteuid() != 0 {
		return errors.New("recording makes network namespaces, so it needs root: run it with sudo")
	}
	log.Print("installing the clients")
	programs, err := installClients(ctx)
	if err != nil {
		return err
	}
	if err := raisePriority(); err != nil {
		return err
	}
	errs := make([]error, min(o.parallel, len(queue)))
	var workers sync.WaitGroup
	for i := range errs {
		r := &recorder{dir: o.dir, programs: programs}
		workers.Go(func() { errs[i] = r.recordQueue(ctx, queue) })
	}
	workers.Wait()
	return errors.Join(errs...)
}

// recorder runs one drill after another on one cluster.
type recorder struct {
	dir      string
	programs string
	cluster  *cluster // nil until it is needed, and after a drill has failed
}

func (r *recorder) recordQueue(ctx context.Context, queue <-chan int) error {
	defer r.closeCluster()
	var errs []error
	for seed := range queue {
		err := r.record(ctx, seed)
		if err != nil && ctx.Err() == nil {
			log.Printf("seed %d could not be staged, and is tried once more: %v", seed, err)
			err = r.record(ctx, seed)
		}
		if ctx.Err() != nil {
			return ctx.Err()
		}
		if err != nil {
			log.Printf("seed %d is left out: %v", seed, err)
			errs = append(errs, fmt.Errorf("seed %d: %w", seed, err))
		}
	}
	return errors.Join(errs...)
}

func (r *recorder) record(ctx context.Context, seed int) error {
	if r.cluster == nil {
		log.Print("starting Kafka")
		started, err := startCluster(ctx)
		if err != nil {
			return err
		}
		r.cluster = started
	}
	began := time.Now()
	d := &drill{plan: plan.New(seed), files: files{r.dir, seed}, cluster: r.cluster, programs: r.programs}
	if err := d.run(ctx); err != nil {
		// Whatever the drill left undone must not reach the next one.
		r.closeCluster()
		return err
	}
	log.Printf("seed %d: %s with %s, in %.0f s", seed, d.plan.Fault, d.plan.Victims.Library, time.Since(began).Seconds())
	return nil
}

func (r *recorder) closeCluster() {
	if r.cluster == nil {
		return
	}
	if err := r.cluster.close(); err != nil {
		log.Print(err)
	}
	r.cluster = nil
}
