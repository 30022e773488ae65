// Package metrics turns events into Prometheus metrics. docs/metrics.md lists them.
package metrics

import (
	"cmp"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promauto"

	"kafkatap/decode/event"
)

const prefix = "kafkatap_"

// latencyBuckets reach from a loopback round trip to a client's request timeout.
var latencyBuckets = []float64{.0005, .001, .0025, .005, .01, .025, .05, .1, .25, .5, 1, 2.5, 5, 10, 30}

type (
	counters = *family[prometheus.Counter]
	gauges   = *family[prometheus.Gauge]
)

// Metrics counts the events that it is given, from one goroutine. Its Registry
// may be gathered from any other.
type Metrics struct {
	Registry *prometheus.Registry
	// Lags, if it is set before the first scrape, is called by each.
	Lags func() []Lag

	limits                                    limits
	apis, brokers, topics, errors, mechanisms label
	clients, groups                           label

	requests, requestBytes, responseBytes counters
	latency                               *family[prometheus.Histogram]
	topicRecords, topicBytes              counters
	errorCodes, throttled, throttleTime   counters
	connections                           prometheus.Gauge
	opened                                prometheus.Counter
	closed, failed, logins                counters
	events, gapBytes, findings            counters
	ongoing                               gauges
	exchanges                             map[[3]string]exchangeSeries
	// unresolved holds the gauge that counts each ongoing finding, by its id.
	unresolved map[string]prometheus.Gauge

	impacts, impactTime counters
	impactsOngoing      gauges
	// countedImpacts is by impact id.
	countedImpacts map[string]countedImpact
}

// New returns Metrics whose labels take at most maxLabelValues values each.
func New(maxLabelValues int) *Metrics {
	m := &Metrics{Registry: prometheus.NewRegistry(), exchanges: map[[3]string]exchangeSeries{}, unresolved: map[string]prometheus.Gauge{}}
	m.Registry.MustRegister(collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	factory := promauto.With(m.Registry)
	l := &m.limits
	counter := func(name, help string, labels ...string) counters {
		return newFamily(l, labels, factory.NewCounterVec(prometheus.CounterOpts{Name: prefix + name, Help: help}, labels).WithLabelValues)
	}
	gauge := func(name, help string, labels ...string) gauges {
		return newFamily(l, labels, factory.NewGaugeVec(prometheus.GaugeOpts{Name: prefix + name, Help: help}, labels).WithLabelValues)
	}
	*l = limits{maxLabelValues, counter("label_overflows_total", "Times that a value was counted as (other) because of --max-label-values.").create()}
	m.apis = l.newLabel()
	m.brokers = l.newLabel()
	m.topics = l.newLabel()
	m.errors = l.newLabel()
	m.mechanisms = l.newLabel()
	m.clients = l.newLabel()
	m.groups = l.newLabel()

	call := []string{"api", "broker"}
	m.requests = counter("requests_total", "Requests, by how they ended.", "api", "broker", "outcome")
	m.requestBytes = counter("request_bytes_total", "Bytes of requests.", call...)
	m.responseBytes = counter("response_bytes_total", "Bytes of responses.", call...)
	latency := factory.NewHistogramVec(prometheus.HistogramOpts{
		Name: prefix + "request_duration_seconds", Help: "Time from the end of a request to the end of its response.", Buckets: latencyBuckets,
	}, call)
	m.latency = newFamily(l, call, func(v ...string) prometheus.Histogram { return latency.WithLabelValues(v...).(prometheus.Histogram) })
	m.topicRecords = counter("topic_records_total", "Records produced or fetched without an error.", "api", "topic")
	m.topicBytes = counter("topic_bytes_total", "Bytes of the record batches produced or fetched without an error.", "api", "topic")
	m.errorCodes = counter("errors_total", "Error codes in responses. Level debug is the protocol's normal course.", "api", "broker", "topic", "error", "level")
	m.throttled = counter("throttled_requests_total", "Responses that told a client to slow down.", call...)
	m.throttleTime = counter("throttle_seconds_total", "Time for which clients were told to wait.", call...)

	m.connections = factory.NewGauge(prometheus.GaugeOpts{Name: prefix + "connections", Help: "Kafka connections that are open."})
	m.opened = counter("connections_opened_total", "Kafka connections seen.").create()
	m.closed = counter("connections_closed_total", "Kafka connections that ended, by who ended them.", "broker", "closed_by")
	m.failed = counter("connection_failures_total", "Attempts to reach a broker that failed.", "broker", "reason")
	m.logins = counter("logins_total", "SASL logins.", "mechanism", "result")

	m.events = counter("events_total", "Events, whether or not they were printed.", "event", "level")
	m.gapBytes = counter("gap_bytes_total", "Bytes of traffic that were not decoded.", "cause")
	finding := []string{"kind", "level"}
	m.findings = counter("findings_total", "Findings made.", finding...)
	m.ongoing = gauge("findings_ongoing", "Findings that are not resolved yet.", finding...)

	impact := []string{"kind", "client_id", "group", "topic"}
	m.impacts = counter("impacts_total", "Times that a client or a group was not served.", impact...)
	m.impactTime = counter("impact_seconds_total", "Time for which clients and groups were not served.", impact...)
	m.impactsOngoing = gauge("impacts_ongoing", "Clients and groups that are not being served now.", impact...)
	m.countedImpacts = map[string]countedImpact{}
	m.Registry.MustRegister(lagCollector{m})
	return m
}

// CountDrops adds a kind of loss. Each scrape calls total.
func (m *Metrics) CountDrops(what string, total func() int64) {
	promauto.With(m.Registry).NewCounterFunc(prometheus.CounterOpts{
		Name: prefix + "dropped_total", Help: "What kafkatap left out so as not to hold up traffic.", ConstLabels: prometheus.Labels{"what": what},
	}, func() float64 { return float64(total()) })
}

// Count counts one event.
func (m *Metrics) Count(e *event.Event) {
	if e.Kind == event.Exchange {
		m.exchange(e)
		return
	}
	m.events.with(values{string(e.Kind), e.Level.String()}).Inc()
	switch e.Kind {
	case event.LeaderError, event.APIError:
		m.errorCodes.with(values{m.apis.value(e.API), m.brokers.broker(&e.Origin), m.topic(e.Topic, e.TopicID), m.errors.value(e.Error), e.Level.String()}).Inc()
	case event.ConnectionOpen:
		m.connections.Inc()
		m.opened.Inc()
	case event.ConnectionClose:
		m.connections.Dec()
		m.closed.with(values{m.brokers.broker(&e.Origin), string(cmp.Or(e.ClosedBy, "unknown"))}).Inc()
	case event.ConnectionFailed:
		target := event.Origin{BrokerID: e.BrokerID, Broker: cmp.Or(e.Broker, e.Host)}
		m.failed.with(values{m.brokers.broker(&target), e.Reason}).Inc()
	case event.Auth:
		result := "failed"
		if e.OK.Value {
			result = "ok"
		}
		m.logins.with(values{m.mechanisms.value(e.Mechanism), result}).Inc()
	case event.Gap:
		m.gapBytes.with(values{string(e.Cause)}).Add(float64(max(e.Bytes.Value, 0)))
	case event.Finding:
		m.finding(e)
	case event.Impact:
		m.impact(e)
	}
}

func (m *Metrics) topic(name, id string) string {
	return m.topics.optional(cmp.Or(name, id))
}

// exchangeSeries are those that every exchange counts in, found by one lookup.
type exchangeSeries struct {
	events, requests, requestBytes, responseBytes prometheus.Counter
	latency                                       prometheus.Histogram
}

func (m *Metrics) seriesOf(api, broker, outcome string) exchangeSeries {
	key := [3]string{api, broker, outcome}
	s, known := m.exchanges[key]
	if !known {
		call := values{api, broker}
		s = exchangeSeries{
			m.events.with(values{string(event.Exchange), event.Debug.String()}), m.requests.with(values{api, broker, outcome}),
			m.requestBytes.with(call), m.responseBytes.with(call), m.latency.with(call),
		}
		if len(m.exchanges)/seriesPerValue < m.limits.values {
			m.exchanges[key] = s
		}
	}
	return s
}

func (m *Metrics) exchange(e *event.Event) {
	api := m.apis.value(e.API)
	broker := m.brokers.broker(&e.Origin)
	call := values{api, broker}
	s := m.seriesOf(api, broker, string(e.Outcome))
	s.events.Inc()
	s.requests.Inc()
	s.requestBytes.Add(float64(e.RequestBytes))
	s.responseBytes.Add(float64(e.ResponseBytes))
	if e.LatencyMillis.Known {
		s.latency.Observe(e.LatencyMillis.Value / 1000)
	}
	if e.ThrottleMillis.Value > 0 {
		m.throttled.with(call).Inc()
		m.throttleTime.with(call).Add(float64(e.ThrottleMillis.Value) / 1000)
	}
	if e.Outcome == "unanswered" {
		return
	}
	for i := range e.Partitions {
		if p := &e.Partitions[i]; p.Bytes > 0 && p.ErrorCode == 0 {
			topic := values{api, m.topic(p.Topic, p.TopicID)}
			// A counter panics at a negative count, which a batch may claim.
			m.topicRecords.with(topic).Add(float64(max(p.Records, 0)))
			m.topicBytes.with(topic).Add(float64(p.Bytes))
		}
	}
}

// finding is told of each finding when it begins, changes and is resolved or replaced.
func (m *Metrics) finding(e *event.Event) {
	before := m.unresolved[e.FindingID]
	if before != nil {
		before.Dec()
		delete(m.unresolved, e.FindingID)
	}
	if e.ReplacedBy != "" {
		return
	}
	labels := values{string(e.FindingKind), e.Level.String()}
	now := m.ongoing.with(labels)
	if before != now {
		m.findings.with(labels).Inc()
	}
	if e.Status == "ongoing" {
		now.Inc()
		m.unresolved[e.FindingID] = now
	}
}
