package metrics

import (
	"strconv"

	"github.com/prometheus/client_golang/prometheus"

	"kafkatap/decode/event"
	"kafkatap/internal/text"
)

const (
	// DefaultMaxLabelValues keeps a scrape of the busiest tap to a few megabytes.
	DefaultMaxLabelValues = 200
	// seriesPerValue times the cap on values bounds one metric's combinations.
	seriesPerValue = 10
	// other stands for all that is past a cap. No topic can have this name.
	other = "(other)"
	// longestValue is the longest name that Kafka allows a topic.
	longestValue = 249
	maxLabels    = 5
)

// limits is shared by all labels and families.
type limits struct {
	values    int
	overflows prometheus.Counter
}

// label admits the first values that come from the wire, and makes them safe.
type label struct {
	*limits
	safe map[string]string
}

func (l *limits) newLabel() label { return label{l, map[string]string{}} }

func (l label) value(value string) string {
	value = value[:min(len(value), longestValue)]
	safe, known := l.safe[value]
	switch {
	case known:
	case len(l.safe) >= l.values:
		l.overflows.Inc()
		return other
	default:
		safe = text.Safe(value)
		l.safe[value] = safe
	}
	return safe
}

// optional leaves an empty value empty, even past the cap.
func (l label) optional(value string) string {
	if value == "" {
		return ""
	}
	return l.value(value)
}

// broker is the id where it is known, since addresses change.
func (l label) broker(o *event.Origin) string {
	if !o.BrokerID.Known {
		return l.value(o.Broker)
	}
	var buffer [12]byte
	id := strconv.AppendInt(buffer[:0], int64(o.BrokerID.Value), 10)
	if safe, known := l.safe[string(id)]; known {
		return safe
	}
	if len(l.safe) >= l.values {
		l.overflows.Inc()
		return other
	}
	return l.value(string(id))
}

// values are one series' label values, in its family's order.
type values [maxLabels]string

// family caps the series of one metric. It also keeps them at hand, because a
// vector's own lookup allocates, and takes a lock that scrapes take too.
type family[T prometheus.Metric] struct {
	*limits
	labels int
	create func(...string) T
	series map[values]T
}

func newFamily[T prometheus.Metric](l *limits, labels []string, create func(...string) T) *family[T] {
	return &family[T]{l, len(labels), create, map[values]T{}}
}

func (f *family[T]) with(v values) T {
	series, known := f.series[v]
	if !known && len(f.series)/seriesPerValue >= f.values {
		f.overflows.Inc()
		v = values{other, other, other, other, other}
		series, known = f.series[v]
	}
	if !known {
		escaping := v
		series = f.create(escaping[:f.labels]...)
		f.series[v] = series
	}
	return series
}
