//go:build linux

package main

import (
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
)

// files locates what one drill leaves.
type files struct {
	dir  string
	seed int
}

func (f files) path(suffix string) string { return filepath.Join(f.dir, strconv.Itoa(f.seed)+suffix) }
func (f files) capture() string           { return f.path(".pcap.gz") }
func (f files) logs() string              { return f.path(".logs") }

// recording is written last, so a drill that has it is whole.
func (f files) recording() string { return f.path(".json") }

func (f files) recorded() bool {
	_, err := os.Stat(f.recording())
	return err == nil
}

func recordedSeeds(dir string) ([]int, error) {
	entries, err := os.ReadDir(dir)
	if err != nil {
		return nil, err
	}
	var seeds []int
	for _, entry := range entries {
		name, isJSON := strings.CutSuffix(entry.Name(), ".json")
		seed, err := strconv.Atoi(name)
		if isJSON && err == nil {
			seeds = append(seeds, seed)
		}
	}
	slices.Sort(seeds)
	return seeds, nil
}
