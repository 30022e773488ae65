package render

import (
	"strings"
	"time"
)

// meanings names the values of the integer fields that are choices.
var meanings = map[string]map[int64]string{
	"acks":             {-1: "all in-sync replicas", 0: "no response", 1: "the leader"},
	"isolation_level":  {0: "read_uncommitted", 1: "read_committed"},
	"coordinator_type": {0: "group", 1: "transaction", 2: "share"},
	"timestamp":        {-2: "earliest"},
}

// explain says what an integer stands for, if anything.
func explain(name string, value int64) string {
	// Unix milliseconds from 2001 to 2286.
	const earliest, latest = 1e12, 1e13
	if value >= earliest && value < latest && strings.Contains(name, "time") && !strings.Contains(name, "timeout") && !strings.Contains(name, "lifetime") {
		return time.UnixMilli(value).UTC().Format("2006-01-02T15:04:05.000Z")
	}
	return meanings[name][value]
}
