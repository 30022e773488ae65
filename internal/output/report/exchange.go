package report

import "kafkatap/decode/event"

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
	failure                   *failure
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

// WaitsOnPurpose is true for the APIs whose latency is not slowness.
func WaitsOnPurpose(api string) bool {
	return api == "Fetch" || api == "ShareFetch" || api == "JoinGroup"
}

func (c *Collector) exchange(e *event.Event) {
	if e.TransactionalID != "" {
		c.transactionalExchange(e)
	}
	s := c.shortcut(e)
	if e.ResponseBytes > 0 {
		s.site.value.answered = c.now
	}
	if c.relevance != relevant {
		c.moved(e, s, nil)
		return
	}
	c.sides.count(e)
	s.client.value.attempts.follow(e, c.now)
	interval := c.timeline.at(c.now)
	interval.Exchanges++
	s.client.value.calls.count(e)
	s.client.value.settings.see(e)
	if e.API == "" {
		return
	}
	if !s.api.touch(c.now) || s.api.key.api != e.API {
		s.api = c.apis.get(apiKey{s.site.serial, clip(e.API)}, c.now)
		s.api.value.key = e.APIKey.Value
	}
	s.api.value.calls.count(e)
	millis := e.LatencyMillis.Value
	if e.LatencyMillis.Known {
		s.api.value.latency.add(millis)
		if !WaitsOnPurpose(e.API) && millis >= 0 {
			interval.AddLatency(millis)
		}
	}
	if len(e.Errors) > 0 {
		c.countErrors(e, s)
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
	if e.Outcome == event.OutcomeUnanswered {
		c.Unanswered++
	}
}

func (c *Calls) merge(other *Calls) {
	c.Count += other.Count
	c.Errors += other.Errors
	c.RoutineErrors += other.RoutineErrors
	c.Unanswered += other.Unanswered
	c.RequestBytes += other.RequestBytes
	c.ResponseBytes += other.ResponseBytes
}

func (m *Moved) merge(other Moved) {
	m.RecordsWritten += other.RecordsWritten
	m.BytesWritten += other.BytesWritten
	m.BatchesWritten += other.BatchesWritten
	m.RecordsRead += other.RecordsRead
	m.BytesRead += other.BytesRead
}

// moved learns the ends of partitions from an exchange, and counts its records.
// interval is nil for an exchange that is not to be counted.
func (c *Collector) moved(e *event.Event, s *shortcut, interval *Interval) {
	writes := e.API == "Produce"
	// The other APIs that list partitions move no records, and give no watermark.
	isListed := writes || e.API == "Fetch" || e.API == "ShareFetch" || e.API == "ListOffsets"
	if !isListed || e.Outcome == event.OutcomeUnanswered {
		return
	}
	counts := interval != nil && (writes || isConsumerFetch(e))
	for i := range e.Partitions {
		data := &e.Partitions[i]
		if data.ErrorCode != 0 {
			continue
		}
		c.findPartition(e, data, s)
		s.partition.value.measure(e, data, c.now)
		// A probe asks only for a partition's end. Others may ask for any offset.
		if c.summary.Source == Cluster && e.ReadCommitted {
			s.partition.value.lastStable = data.Offset
		}
		if counts {
			c.countRecords(data, writes, s, interval)
		}
		if counts && !writes {
			s.client.value.attempts.fetched(s.partition.serial, data, c.now)
		}
	}
}

func (c *Collector) findPartition(e *event.Event, data *event.PartitionData, s *shortcut) {
	if s.topicID != data.TopicID || s.topicName != data.Topic || !s.topic.touch(c.now) || s.topic.value.superseded {
		s.topicName = data.Topic
		s.topicID = data.TopicID
		s.topic = c.topic(e.ClusterID, data.Topic, data.TopicID)
		s.topic.value.site = s.site.serial
	}
	if key := (partitionKey{s.topic.serial, data.Partition}); !s.partition.touch(c.now) || s.partition.key != key {
		s.partition = c.partitions.get(key, c.now)
	}
}

func (p *partitionFacts) measure(e *event.Event, data *event.PartitionData, now int64) {
	const allReplicas = -1
	// A write that every replica has is below the high watermark.
	if e.Acks.Is(allReplicas) && data.Offset.Known {
		p.watermark(data.Offset.Value+data.Records, now)
	}
	if data.HighWatermark.Known {
		p.watermark(data.HighWatermark.Value, now)
	}
	// A Fetch gives no last stable offset once it has caught up.
	if data.LastStableOffset.Known || e.API == "Fetch" && data.HighWatermark.Known {
		p.lastStable = data.LastStableOffset
	}
}

func (c *Collector) countRecords(data *event.PartitionData, writes bool, s *shortcut, interval *Interval) {
	moved := Moved{RecordsRead: data.Records, BytesRead: data.Bytes}
	if writes {
		moved = Moved{RecordsWritten: data.Records, BytesWritten: data.Bytes, BatchesWritten: 1}
	}
	if key := (flowKey{s.client.serial, s.topic.serial, writes}); !s.flow.touch(c.now) || s.flow.key != key {
		s.flow = c.flows.get(key, c.now)
	}
	s.partition.value.written += moved.RecordsWritten
	s.partition.value.read += moved.RecordsRead
	interval.BytesWritten += moved.BytesWritten
	interval.BytesRead += moved.BytesRead
	s.topic.value.moved.merge(moved)
	if writes {
		s.topic.value.add(lastUse{written: c.now})
	} else {
		s.topic.value.add(lastUse{read: c.now})
	}
	s.client.value.moved.merge(moved)
	c.summary.merge(moved)
}
