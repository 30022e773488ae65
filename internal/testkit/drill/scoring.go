//go:build linux

package main

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"kafkatap/internal/testkit/drill/score"
	"kafkatap/internal/testkit/drill/truth"
)

func scoreAll(ctx context.Context, o options) error {
	seeds, err := recordedSeeds(o.dir)
	if err != nil {
		return err
	}
	if o.seeds != nil {
		seeds = slices.DeleteFunc(seeds, func(seed int) bool { return !slices.Contains(o.seeds, seed) })
	}
	if len(seeds) == 0 {
		return fmt.Errorf("%s holds no drill to score; record some with -seeds", o.dir)
	}
	if o.score && o.kafkatap == "" {
		dir, err := os.MkdirTemp("", "drill-")
		if err != nil {
			return err
		}
		defer os.RemoveAll(dir)
		o.kafkatap = filepath.Join(dir, "kafkatap")
		if _, err := output(exec.CommandContext(ctx, "go", "build", "-o", o.kafkatap, "kafkatap/cmd/kafkatap")); err != nil {
			return err
		}
	}
	var total score.Result
	for _, seed := range seeds {
		result, err := scoreOne(ctx, o, files{o.dir, seed})
		if err != nil {
			return err
		}
		total = append(total, result...)
	}
	if o.score {
		printTotals(len(seeds), total)
	}
	return nil
}

func scoreOne(ctx context.Context, o options, f files) (score.Result, error) {
	r, err := loadRecording(f)
	if err != nil {
		return nil, err
	}
	var result score.Result
	verdict := ""
	if o.score {
		report, err := runReport(ctx, o.kafkatap, f.capture())
		if err != nil {
			return nil, err
		}
		result = score.Drill(r, report)
		verdict = "ok"
	}
	if misses := result.Misses(); len(misses) > 0 {
		verdict = "MISS " + strings.Join(misses, "; ")
	}
	fault := fmt.Sprintf("%s %s", r.Plan.Fault, r.Plan.Variant)
	fmt.Printf("%4d  %-19s  %-10s  %s\n", f.seed, fault, r.Plan.Victims.Library, verdict)
	if o.verbose {
		printTruth(r)
	}
	return result, nil
}

// loadRecording works out the truth again where the logs were kept, so that a
// corrected rule needs no new recording.
func loadRecording(f files) (*truth.Recording, error) {
	r, err := truth.Load(f.recording())
	if err != nil {
		return nil, err
	}
	if _, err := os.Stat(f.logs()); os.IsNotExist(err) {
		return r, nil
	}
	return r, r.ReadLogs(f.logs())
}

func runReport(ctx context.Context, kafkatap, capture string) (score.Report, error) {
	var report score.Report
	out, err := output(exec.CommandContext(ctx, kafkatap, "report", "-o", "json", capture))
	if err != nil {
		return report, err
	}
	if err := json.Unmarshal(out, &report); err != nil {
		return report, fmt.Errorf("the report of %s: %w", capture, err)
	}
	return report, nil
}

func printTruth(r *truth.Recording) {
	relative := func(s truth.Span) string {
		return fmt.Sprintf("%.1f to %.1f", s.First.Sub(r.Fault.First).Seconds(), s.Last.Sub(r.Fault.First).Seconds())
	}
	fmt.Printf("        fault %s (0 is %s), capture %s, broker %d, mid-stream %t\n",
		relative(r.Fault), r.Fault.First.Format("15:04:05.000"), relative(r.Capture), r.Plan.Broker, r.Plan.MidStream)
	for _, c := range r.Clients {
		role := "victim"
		if c.Bystander {
			role = "bystander"
		}
		for _, e := range c.Episodes() {
			fmt.Printf("        %s %s: %v %s, %.1f s\n", role, c.ID, e.Kinds, relative(e.Span), e.Duration().Seconds())
		}
	}
}

func printTotals(drills int, total score.Result) {
	fmt.Printf("\n%d drills\n", drills)
	for _, check := range score.Checks {
		passed, applied := total.Count(check)
		fmt.Printf("%4d of %-4d %s\n", passed, applied, check)
	}
}
