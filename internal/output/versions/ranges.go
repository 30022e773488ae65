package versions

import (
	"cmp"
	"fmt"
	"slices"

	"kafkatap/decode/event"
	"kafkatap/internal/kafka"
	"kafkatap/internal/kafka/schema"
)

// Range is the versions of one API that a broker offers.
type Range struct {
	API    string `json:"api"`
	APIKey int16  `json:"api_key"`
	Min    int32  `json:"min_version"`
	Max    int32  `json:"max_version"`
	// Usable is the highest of them that a client of kafka.Release speaks.
	Usable event.Opt[int32] `json:"usable_version,omitzero"`
}

// notForClients are the keys that only controllers serve, or that Kafka 4
// dropped. Kafka's tool does not call them UNSUPPORTED when they are missing.
var notForClients = []int16{4, 5, 6, 7, 52, 53, 54, 56, 58, 59, 62, 63, 67, 70, 73, 82}

func isKnown(key int16) bool { return key >= 0 && key <= kafka.MaxKey }

// clientVersions returns the versions that a client of kafka.Release has of a known
// API. highest is -1 for one that was dropped.
func clientVersions(key int16) (lowest, highest int32) {
	floor, exists := kafka.Kafka4Floor(key)
	if !exists {
		return 0, -1
	}
	top := floor
	for schema.Request(key, top+1) != nil {
		top++
	}
	return int32(floor), int32(top)
}

// rangesOf sorts an event's lists by key. It leaves out a name that it cannot
// give a key, which only events saved by a newer release have.
func rangesOf(apis event.Lists) (ranges []Range, unknownNames []string) {
	for _, api := range apis {
		key, known := kafka.APIKey(api.Name)
		if !known {
			_, err := fmt.Sscanf(api.Name, "UNKNOWN(%d)", &key)
			known = err == nil
		}
		if !known || len(api.Numbers) != 2 {
			unknownNames = append(unknownNames, api.Name)
			continue
		}
		r := Range{API: kafka.APIName(key), APIKey: key, Min: api.Numbers[0], Max: api.Numbers[1]}
		if lowest, highest := clientVersions(key); max(lowest, r.Min) <= min(highest, r.Max) {
			r.Usable = event.Some(min(highest, r.Max))
		}
		ranges = append(ranges, r)
	}
	slices.SortStableFunc(ranges, func(x, y Range) int { return cmp.Compare(x.APIKey, y.APIKey) })
	return ranges, unknownNames
}

func (r Range) versions() string {
	if r.Min == r.Max {
		return fmt.Sprint(r.Min)
	}
	return fmt.Sprintf("%d to %d", r.Min, r.Max)
}

// line is as in Kafka's tool.
func (r Range) line() string {
	if !isKnown(r.APIKey) {
		return r.API + ": " + r.versions()
	}
	usable := fmt.Sprintf("usable: %d", r.Usable.Value)
	if _, highest := clientVersions(r.APIKey); highest < r.Min {
		usable = "unusable: node too new"
	} else if !r.Usable.Known {
		usable = "unusable: node too old"
	}
	return fmt.Sprintf("%s(%d): %s [%s]", r.API, r.APIKey, r.versions(), usable)
}
