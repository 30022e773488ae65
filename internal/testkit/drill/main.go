//go:build linux

// Drill stages faults on real Kafka with real clients, and scores kafkatap's
// report against the applications' own logs. docs/drill.md has the method.
//
//	sudo go run ./internal/testkit/drill -seeds 1-20 DIR   record, then score
//	go run ./internal/testkit/drill DIR                    score what DIR holds
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"log"
	"os"
	"os/signal"
	"strconv"
	"strings"
	"syscall"
)

type options struct {
	dir      string
	seeds    []int
	parallel int
	kafkatap string
	score    bool
	verbose  bool
}

func main() {
	log.SetFlags(log.Ltime)
	var o options
	flag.Func("seeds", "the drills to record, such as 1-20,33; those that DIR holds are kept (default: record none, score all)", func(list string) (err error) {
		o.seeds, err = parseSeeds(list)
		return err
	})
	flag.IntVar(&o.parallel, "parallel", 1, "how many clusters record at once")
	flag.StringVar(&o.kafkatap, "kafkatap", "", "the binary to score (default: build it)")
	flag.BoolVar(&o.score, "score", true, "score the reports; false runs no kafkatap")
	flag.BoolVar(&o.verbose, "v", false, "print who was hurt, in seconds from the start of the fault")
	flag.Parse()
	if flag.NArg() != 1 || o.parallel < 1 {
		fmt.Fprintln(os.Stderr, "usage: drill [flags] DIR")
		flag.PrintDefaults()
		os.Exit(2)
	}
	o.dir = flag.Arg(0)
	if err := run(o); err != nil {
		log.Fatal(err)
	}
}

func run(o options) error {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	recordErr := recordAll(ctx, o)
	if ctx.Err() != nil {
		return errors.New("interrupted; the same command goes on with the drills that are missing")
	}
	return errors.Join(recordErr, scoreAll(ctx, o))
}

func parseSeeds(list string) ([]int, error) {
	var seeds []int
	for part := range strings.SplitSeq(list, ",") {
		from, to, isRange := strings.Cut(part, "-")
		if !isRange {
			to = from
		}
		first, firstErr := strconv.Atoi(from)
		last, lastErr := strconv.Atoi(to)
		if firstErr != nil || lastErr != nil || first < 1 || last < first {
			return nil, fmt.Errorf("%q is neither a seed from 1 up nor a range such as 1-20", part)
		}
		for seed := first; seed <= last; seed++ {
			seeds = append(seeds, seed)
		}
	}
	return seeds, nil
}
