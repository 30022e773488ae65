package score

import (
	"fmt"
	"slices"
	"time"

	"kafkatap/internal/testkit/drill/truth"
)

// tolerance is how far the wire and a log may differ on a time.
const tolerance = 2 * time.Second

func checkClient(c truth.Client, impacts []Impact) []Outcome {
	own := slices.DeleteFunc(slices.Clone(impacts), func(i Impact) bool { return !i.names(c) })
	var outcomes []Outcome
	for _, e := range c.Episodes() {
		if e.Serious {
			outcomes = append(outcomes, checkEpisode(c.ID, e, own)...)
		}
	}
	if !c.Bystander {
		return outcomes
	}
	// A bystander that was hurt counts only if it is also listed for another time.
	miss := listedUnhurt(c, own)
	if miss != "" || len(c.Harms) == 0 {
		outcomes = append(outcomes, Outcome{BystanderLeft, miss})
	}
	return outcomes
}

func checkEpisode(clientID string, e truth.Episode, impacts []Impact) []Outcome {
	var spans []truth.Span
	for _, i := range impacts {
		if i.span().Near(e.Span, tolerance) {
			spans = append(spans, i.span())
		}
	}
	if len(spans) == 0 {
		miss := fmt.Sprintf("%s is not in impacts (%v for %.1f s)", clientID, e.Kinds, e.Duration().Seconds())
		return []Outcome{{HurtListed, miss}}
	}
	var reported time.Duration
	for _, span := range truth.Merge(spans, tolerance) {
		reported += span.Duration()
	}
	duration := Outcome{Check: DurationRight}
	if (reported - e.Duration()).Abs() > max(tolerance, e.Duration()/5) {
		duration.Miss = fmt.Sprintf("%s was hurt for %.1f s, not %.1f s", clientID, e.Duration().Seconds(), reported.Seconds())
	}
	return []Outcome{{Check: HurtListed}, duration}
}

func listedUnhurt(c truth.Client, impacts []Impact) string {
	for _, i := range impacts {
		borneOut := slices.ContainsFunc(c.Harms, func(h truth.Harm) bool { return h.Near(i.span(), tolerance) })
		if !borneOut {
			return fmt.Sprintf("the bystander %s is in impacts (%s for %.1f s)", c.ID, i.Kind, i.span().Duration().Seconds())
		}
	}
	return ""
}
