package report

import (
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/dustin/go-humanize"

	"kafkatap/decode/event"
)

func number[T int | int64](n T) string { return humanize.Comma(int64(n)) }

func size(bytes int64) string { return humanize.IBytes(uint64(max(bytes, 0))) }

// exact is for ids and offsets, which are copied into commands.
func exact[T int32 | int64](n event.Opt[T]) string {
	if !n.Known {
		return ""
	}
	return strconv.FormatInt(int64(n.Value), 10)
}

func amount(n event.Opt[int64]) string {
	if !n.Known {
		return ""
	}
	return number(n.Value)
}

func ids(list []int32) string {
	words := make([]string, len(list))
	for i, id := range list {
		words[i] = strconv.Itoa(int(id))
	}
	return strings.Join(words, ",")
}

func duration(millis float64) string {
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

// percentiles gives the cells p50, p99 and max.
func (l *Latency) percentiles() []string {
	if l == nil {
		return make([]string, 3)
	}
	return []string{duration(l.P50), duration(l.P99), duration(l.Max)}
}

func spaced(word string) string { return strings.ReplaceAll(word, "_", " ") }
