package text

import (
	"fmt"
	"strconv"
	"strings"
	"time"
)

// Numbers returns a list such as [1,2,3], cut short if it is long.
func Numbers(list []int32) string {
	const shown = 12
	b := []byte{'['}
	for i, n := range list[:min(len(list), shown)] {
		if i > 0 {
			b = append(b, ',')
		}
		b = strconv.AppendInt(b, int64(n), 10)
	}
	if len(list) > shown {
		b = append(b, ",…"...)
	}
	return string(append(b, ']'))
}

// Duration gives a duration with no more digits than matter, for a sentence.
func Duration(d time.Duration) string {
	switch {
	case d < time.Second:
		return fmt.Sprintf("%d ms", max(d.Round(time.Millisecond).Milliseconds(), 1))
	case d < 10*time.Second:
		return strings.TrimSuffix(fmt.Sprintf("%.1f", d.Seconds()), ".0") + " s"
	case d < 2*time.Minute:
		return fmt.Sprintf("%.0f s", d.Seconds())
	case d < 2*time.Hour:
		return fmt.Sprintf("%.0f min", d.Minutes())
	}
	return fmt.Sprintf("%.0f h", d.Hours())
}

// Millis gives a measurement in milliseconds to three digits, for a table.
func Millis(millis float64) string {
	switch {
	case millis < 9.995:
		return fmt.Sprintf("%.2f ms", millis)
	case millis < 99.95:
		return fmt.Sprintf("%.1f ms", millis)
	case millis < 999.5:
		return fmt.Sprintf("%.0f ms", millis)
	case millis < 120e3:
		return fmt.Sprintf("%.1f s", millis/1000)
	}
	return time.Duration(min(millis, 9e12) * float64(time.Millisecond)).Round(time.Second).String()
}
