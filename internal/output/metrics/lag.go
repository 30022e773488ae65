package metrics

import (
	"cmp"
	"slices"

	"github.com/prometheus/client_golang/prometheus"
)

// Lag is how many records of a topic a group has yet to commit.
type Lag struct {
	Group, Topic string
	Records      int64
}

var lagDescription = prometheus.NewDesc(prefix+"group_lag", "The high watermarks less the committed offsets, each as last seen.", []string{"group", "topic"}, nil)

// lagCollector asks for the lag at each scrape, so a group's series ends when
// the group is forgotten.
type lagCollector struct{ metrics *Metrics }

func (lagCollector) Describe(out chan<- *prometheus.Desc) { out <- lagDescription }

func (c lagCollector) Collect(out chan<- prometheus.Metric) {
	if c.metrics.Lags == nil {
		return
	}
	// Each scrape has labels of its own, which go to the largest lags.
	lags := c.metrics.Lags()
	slices.SortStableFunc(lags, func(x, y Lag) int { return cmp.Compare(y.Records, x.Records) })
	limits := &c.metrics.limits
	groups := limits.newLabel()
	topics := limits.newLabel()
	sums := map[[2]string]int64{}
	for _, lag := range lags {
		key := [2]string{groups.value(lag.Group), topics.value(lag.Topic)}
		if _, known := sums[key]; !known && len(sums)/seriesPerValue >= limits.values {
			key = [2]string{other, other}
		}
		sums[key] += lag.Records
	}
	for key, records := range sums {
		out <- prometheus.MustNewConstMetric(lagDescription, prometheus.GaugeValue, float64(records), key[:]...)
	}
}
