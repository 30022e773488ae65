package filter

import (
	"errors"
	"strconv"
	"strings"
	"time"
)

// Moment is the value of --since or --until. It is given the time of the first
// event, which some forms depend on.
type Moment func(start time.Time) time.Time

// ParseMoment reads a date and time, Unix seconds, a time of day, +DURATION
// from the first event, or DURATION before now. Without a zone a time is UTC,
// as printed times are.
func ParseMoment(text string, now time.Time) (Moment, error) {
	const day = 24 * time.Hour
	if at, ok := parseInstant(text); ok {
		return func(time.Time) time.Time { return at }, nil
	}
	if d, err := time.ParseDuration(text); err == nil && strings.HasPrefix(text, "+") {
		return func(start time.Time) time.Time { return start.Add(d) }, nil
	} else if err == nil {
		return func(time.Time) time.Time { return now.Add(-d.Abs()) }, nil
	}
	for _, layout := range []string{time.TimeOnly, "15:04"} {
		if clock, err := time.Parse(layout, text); err == nil {
			// The nearest such time, since a capture may run past midnight.
			sinceMidnight := clock.Sub(clock.Truncate(day))
			return func(start time.Time) time.Time { return start.Add(-sinceMidnight).Round(day).Add(sinceMidnight) }, nil
		}
	}
	return nil, errors.New("use a time such as 2026-01-31T14:05:00Z or 14:05:00 (UTC), Unix seconds, +30s from the start, or 10m ago as 10m")
}

func parseInstant(text string) (time.Time, bool) {
	for _, layout := range []string{time.RFC3339, "2006-01-02T15:04:05", "2006-01-02T15:04", time.DateOnly} {
		if at, err := time.Parse(layout, strings.Replace(text, " ", "T", 1)); err == nil {
			return at, true
		}
	}
	// Fewer or more digits are some other unit, not a date before 1973 or after 2286.
	whole, _, _ := strings.Cut(text, ".")
	if _, err := strconv.ParseUint(whole, 10, 64); err != nil || len(whole) < 9 || len(whole) > 10 {
		return time.Time{}, false
	}
	sinceEpoch, err := time.ParseDuration(text + "s")
	return time.Unix(0, 0).Add(sinceEpoch), err == nil
}
