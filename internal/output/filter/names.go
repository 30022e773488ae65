package filter

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"kafkatap/decode/event"
	"kafkatap/internal/kafka"
	"kafkatap/internal/zookeeper"
)

// vocabulary is the closed set of values that a field can have.
type vocabulary struct {
	noun  string
	words []string
}

var (
	apis   = &vocabulary{"an API", APINames()}
	levels = &vocabulary{"a level", []string{"debug", "info", "warn", "error"}}
	steps  = &vocabulary{"a step", plain([]event.StepKind{
		event.StepSent, event.StepResent, event.StepAcknowledged, event.StepRefused, event.StepUnanswered, event.StepReplicated,
		event.StepTransactionCommitted, event.StepTransactionAborted, event.StepFetched, event.StepRefetched, event.StepCommitted, event.StepOverwritten,
	})}

	vocabularies = map[string]*vocabulary{
		"api": apis, "level": levels, "event": {"a kind of event", plain(event.Kinds)},
		"error": {"a Kafka error", append(errorNames(), zookeeper.ErrorNames()...)}, "errors": {"a Kafka error", errorNames()},
		"kind": {"a kind of finding or impact", plain(slices.Concat(event.FindingKinds, event.ImpactKinds))}, "status": {"a status", []string{"ongoing", "resolved"}},
		"confidence": {"a confidence", []string{"certain", "likely"}}, "closed_by": {"a side", []string{"client", "broker"}},
		"op":        {"a ZooKeeper operation", zookeeper.OpNames()},
		"direction": {"a direction", []string{"produce", "fetch"}},
		"outcome":   {"an outcome", []string{"answered", "unanswered", "no_response_expected", "request_missed"}},
	}
)

// APINames lists Kafka's APIs by key.
func APINames() (names []string) {
	for key := range kafka.MaxKey + 1 {
		names = append(names, kafka.APIName(key))
	}
	return names
}

// ParseAPI reads an API's key, or its name in any case.
func ParseAPI(text string) (key int16, err error) {
	if n, err := strconv.ParseUint(text, 10, 15); err == nil {
		return int16(n), nil
	}
	if key, ok := kafka.APIKey(text); ok {
		return key, nil
	}
	return 0, apis.refuse(text)
}

func plain[T ~string](words []T) (names []string) {
	for _, word := range words {
		names = append(names, string(word))
	}
	return names
}

const unknownPrefix = "UNKNOWN("

func errorNames() (names []string) {
	for code := int16(-1); !strings.HasPrefix(kafka.ErrorName(code), unknownPrefix); code++ {
		names = append(names, kafka.ErrorName(code))
	}
	return append(names, kafka.StaleLeaderEpoch)
}

func (v *vocabulary) has(word string) bool {
	return slices.Contains(v.words, word) || strings.HasPrefix(word, unknownPrefix)
}

func (v *vocabulary) refuse(word string) error {
	const listable = 4
	problem := fmt.Sprintf("%q is not %s", word, v.noun)
	if len(v.words) <= listable {
		return errors.New(problem + ": use one of " + strings.Join(v.words, ", "))
	}
	if near := nearest(word, v.words, len(word)/2); near != "" {
		return fmt.Errorf("%s: did you mean %q?", problem, near)
	}
	return errors.New(problem)
}

// nearest returns the candidate that is fewest edits away, if that is within
// reach, or else the first that contains the word.
func nearest(word string, candidates []string, reach int) (best string) {
	const longest = 100
	word = strings.ToLower(word[:min(len(word), longest)])
	for _, candidate := range candidates {
		edits := distance(word, strings.ToLower(candidate))
		if len(word) > 3 && strings.HasPrefix(strings.ToLower(candidate), word) {
			edits = min(edits, 2)
		}
		if edits <= reach {
			best = candidate
			reach = edits - 1
		}
	}
	for _, candidate := range candidates {
		if best == "" && len(word) > 3 && strings.Contains(strings.ToLower(candidate), word) {
			return candidate
		}
	}
	return best
}

// distance is Levenshtein's, which is too short to be worth a dependency.
func distance(a, b string) int {
	row := make([]int, len(b)+1)
	for j := range row {
		row[j] = j
	}
	for i := range len(a) {
		diagonal := row[0]
		row[0]++
		for j := range len(b) {
			if a[i] != b[j] {
				diagonal++
			}
			above := row[j+1]
			row[j+1] = min(diagonal, row[j]+1, above+1)
			diagonal = above
		}
	}
	return row[len(b)]
}
