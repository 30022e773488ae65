package report

import (
	"strings"

	"kafkatap/decode/event"
)

// shortcutCount is a power of two above the connections that are usually busy at once.
const shortcutCount = 1 << 12

// shortcut remembers the rows that a connection's last exchange went to, so
// that a steady one looks nothing up.
type shortcut struct {
	conn                      uint64
	address, clientID, broker string
	tap, cluster, principal   string
	brokerID                  event.Opt[int32]
	client                    *row[clientKey, clientFacts]
	site                      *row[site, siteFacts]
	api                       *row[apiKey, apiFacts]
	topicName, topicID        string
	topic                     *topicRow
	flow                      *row[flowKey, struct{}]
	partition                 *row[partitionKey, partitionFacts]
}

func (c *Collector) shortcut(e *event.Event) *shortcut {
	s := &c.shortcuts[e.Conn%shortcutCount]
	if s.conn == e.Conn && s.brokerID == e.BrokerID && s.address == e.Client && s.clientID == e.ClientID && s.broker == e.Broker &&
		s.tap == e.Tap && s.cluster == e.ClusterID && s.principal == e.Principal && s.client.touch(c.now) && s.site.touch(c.now) {
		return s
	}
	*s = shortcut{
		conn: e.Conn, address: e.Client, clientID: e.ClientID, broker: e.Broker, tap: e.Tap, cluster: e.ClusterID,
		principal: e.Principal, brokerID: e.BrokerID, client: c.client(e), site: c.site(e),
	}
	c.taps.get(clip(e.Tap), c.now).value.verbose = true
	return s
}

// waitsOnPurpose is true for the APIs whose latency is not slowness.
func waitsOnPurpose(api string) bool {
	return api == "Fetch" || api == "ShareFetch" || api == "JoinGroup"
}

func (c *Collector) exchange(e *event.Event) {
	s := c.shortcut(e)
	interval := c.timeline.at(c.now)
	interval.Exchanges++
	s.client.value.calls.count(e)
	if e.ResponseBytes > 0 {
		s.site.value.answered = c.now
	}
	if e.API == "" {
		return
	}
	if !s.api.touch(c.now) || s.api.key.api != e.API {
		s.api = c.apis.get(apiKey{s.site.serial, clip(e.API)}, c.now)
		s.api.value.key = e.APIKey.Value
	}
	s.api.value.calls.count(e)
	if millis := e.LatencyMillis.Value; e.LatencyMillis.Known {
		s.api.value.latency.add(millis)
		if !waitsOnPurpose(e.API) && millis >= 0 {
			interval.Timed++
			interval.totalMillis += millis
			if millis > interval.MaxMillis {
				interval.MaxMillis = millis
			}
		}
	}
	for _, name := range e.Errors {
		c.apiErrors.get(apiErrorKey{clip(e.API), clip(name)}, c.now).value++
	}
	if len(e.Partitions) > 0 {
		c.moved(e, s, interval)
	}
}

func (c *Calls) count(e *event.Event) {
	c.Count++
	c.RequestBytes += e.RequestBytes
	c.ResponseBytes += e.ResponseBytes
	if len(e.Errors) > 0 {
		c.Errors++
	}
	if e.Outcome == "unanswered" {
		c.Unanswered++
	}
}

func (c *Calls) merge(other *Calls) {
	c.Count += other.Count
	c.Errors += other.Errors
	c.Unanswered += other.Unanswered
	c.RequestBytes += other.RequestBytes
	c.ResponseBytes += other.ResponseBytes
}

func (m *Moved) merge(other Moved) {
	m.RecordsWritten += other.RecordsWritten
	m.BytesWritten += other.BytesWritten
	m.RecordsRead += other.RecordsRead
	m.BytesRead += other.BytesRead
}

// moved counts the records of an exchange, and learns high watermarks from it.
func (c *Collector) moved(e *event.Event, s *shortcut, interval *Interval) {
	const allReplicas = -1
	writes := e.API == "Produce"
	reads := !writes && !e.ReplicaID.Known && strings.HasSuffix(e.API, "Fetch")
	// The other APIs that list partitions move no records, and give no watermark.
	if e.Outcome == event.OutcomeUnanswered || !writes && !strings.HasSuffix(e.API, "Fetch") && e.API != "ListOffsets" {
		return
	}
	for i := range e.Partitions {
		data := &e.Partitions[i]
		if data.ErrorCode != 0 {
			continue
		}
		if s.topicID != data.TopicID || s.topicName != data.Topic || !s.topic.touch(c.now) || s.topic.value.superseded {
			s.topicName = data.Topic
			s.topicID = data.TopicID
			s.topic = c.topic(e.ClusterID, data.Topic, data.TopicID)
			s.topic.value.site = s.site.serial
		}
		if key := (partitionKey{s.topic.serial, data.Partition}); !s.partition.touch(c.now) || s.partition.key != key {
			s.partition = c.partitions.get(key, c.now)
		}
		p := &s.partition.value
		var moved Moved
		switch {
		case writes:
			moved.RecordsWritten = data.Records
			moved.BytesWritten = data.Bytes
			// A write that every replica has is below the high watermark.
			if e.Acks.Is(allReplicas) && data.Offset.Known {
				p.watermark(data.Offset.Value+data.Records, c.now)
			}
		case reads:
			moved.RecordsRead = data.Records
			moved.BytesRead = data.Bytes
		}
		if data.HighWatermark.Known {
			p.watermark(data.HighWatermark.Value, c.now)
		}
		if !writes && !reads {
			continue
		}
		if key := (flowKey{s.client.serial, s.topic.serial, writes}); !s.flow.touch(c.now) || s.flow.key != key {
			s.flow = c.flows.get(key, c.now)
		}
		p.written += moved.RecordsWritten
		p.read += moved.RecordsRead
		interval.BytesWritten += moved.BytesWritten
		interval.BytesRead += moved.BytesRead
		s.topic.value.moved.merge(moved)
		s.client.value.moved.merge(moved)
		c.summary.merge(moved)
	}
}
