//go:build linux

// Command bench measures kafkatap against tshark and haproxy, and prints the
// tables of docs/speed.md. Rivals take turns within one run, because only
// ratios survive a noisy machine.
package main

import (
	"cmp"
	"errors"
	"flag"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"
)

type bench struct {
	// dir is for scratch files, and kafkatap is the program built into it.
	dir, kafkatap string
	kafkaProxy    string
	// Kroxylicious is left out unless asked for, as it listens on every address.
	withKroxylicious bool
	rounds           int
	// packets is about how many each multiplied recording gets.
	packets int
	// These are for the memory part.
	cgroup   string
	duration time.Duration
	only     int
}

var parts = map[string]func(*bench) error{
	"offline": (*bench).offline, "recordings": (*bench).recordings, "proxy": (*bench).proxy, "live": (*bench).live, "kafka": (*bench).realKafka,
	"memory":  (*bench).memory,
	"explore": (*bench).explore,
}

func main() {
	log.SetFlags(0)
	var b bench
	flag.IntVar(&b.rounds, "rounds", 5, "turns that each contender gets; the median counts")
	flag.IntVar(&b.packets, "packets", 1_000_000, "for recordings: multiply each to about this many packets")
	flag.StringVar(&b.kafkaProxy, "kafka-proxy", "", "path of grepplabs/kafka-proxy, to measure it too")
	flag.BoolVar(&b.withKroxylicious, "kroxylicious", false, "measure Kroxylicious too; it needs Java and Maven, and listens on every address")
	flag.StringVar(&b.kafkatap, "kafkatap", "", "path of the program to measure (default: build it)")
	flag.StringVar(&b.cgroup, "cgroup", "", "for memory: the `folder` of a cgroup, in which to make one of 320 MiB for the proxy")
	flag.DurationVar(&b.duration, "duration", 3*time.Minute, "for memory: how long to repeat each load")
	flag.IntVar(&b.only, "only", 0, "for memory: run only this `row` of the table")
	role := flag.String("role", "", "for the benchmark's own use")
	flag.Usage = func() {
		log.Print("usage: go run ./internal/testkit/bench [flags] [offline] [recordings] [proxy] [live] [kafka] [memory] [explore]\nThe default is offline and proxy. live needs root, and kafka Java and Maven.")
		flag.PrintDefaults()
	}
	flag.Parse()
	var err error
	if *role != "" {
		err = playRole(*role)
	} else {
		err = b.run(flag.Args())
	}
	if err != nil {
		log.Fatal("bench: ", err)
	}
}

func (b *bench) run(names []string) (err error) {
	if len(names) == 0 {
		names = []string{"offline", "proxy"}
	}
	if b.dir, err = os.MkdirTemp("", "kafkatap-bench"); err != nil {
		return err
	}
	defer os.RemoveAll(b.dir)
	if err := b.build(); err != nil {
		return err
	}
	for _, name := range names {
		if parts[name] == nil {
			return fmt.Errorf("there is no part %q: see -help", name)
		}
		err = errors.Join(err, parts[name](b))
	}
	return err
}

// build makes the program, unless one was given.
func (b *bench) build() error {
	if b.kafkatap != "" {
		return nil
	}
	b.kafkatap = filepath.Join(b.dir, "kafkatap")
	return command("env", "CGO_ENABLED=0", "go", "build", "-o", b.kafkatap, "kafkatap/cmd/kafkatap")
}

func command(words ...string) error {
	if out, err := exec.Command(words[0], words[1:]...).CombinedOutput(); err != nil {
		return fmt.Errorf("%s: %w: %s", strings.Join(words, " "), err, out)
	}
	return nil
}

func median[T cmp.Ordered](values []T) T {
	return slices.Sorted(slices.Values(values))[len(values)/2]
}

func header(columns ...string) {
	fmt.Printf("\n| %s |\n|%s\n", strings.Join(columns, " | "), strings.Repeat("---|", len(columns)))
}
