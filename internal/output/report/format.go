package report

import (
	"strconv"
	"strings"

	"github.com/dustin/go-humanize"

	"kafkatap/decode/event"
	"kafkatap/internal/text"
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

// percentiles gives the cells p50, p99 and max.
func (l *Latency) percentiles() []string {
	if l == nil {
		return make([]string, 3)
	}
	return []string{text.Millis(l.P50), text.Millis(l.P99), text.Millis(l.Max)}
}

func spaced(word string) string { return strings.ReplaceAll(word, "_", " ") }
