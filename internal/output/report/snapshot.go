package report

import (
	"fmt"
	"slices"

	"kafkatap/decode/event"
	"kafkatap/internal/output/fleet"
	"kafkatap/internal/text"
)

// builder joins a copy of a Collector's tables into a Report.
type builder struct {
	*Report
	taps         []row[string, tapFacts]
	sites        []row[site, siteFacts]
	brokers      []row[brokerKey, brokerFacts]
	apis         []row[apiKey, apiFacts]
	apiErrors    []row[apiErrorKey, int64]
	clients      []row[clientKey, clientFacts]
	flows        []row[flowKey, struct{}]
	topics       []row[topicKey, topicFacts]
	partitions   []row[partitionKey, partitionFacts]
	groups       []row[groupKey, groupFacts]
	offsets      []row[offsetKey, int64]
	findings     []row[diagnosisKey, *event.Event]
	impacts      []row[diagnosisKey, *event.Event]
	transactions []row[clusterTransaction, transactionFacts]
	sessions     []row[sessionKey, Session]
	servers      []row[string, struct{}]
	encrypted    []row[serial, encryptedFacts]
	deliveries   []row[deliveryKey, deliveryFacts]
	memberships  []*membershipChange
	sides        sides
	fleet        fleet.Fleet
	repeats      int64
	// latest is the end of the period, in Unix milliseconds.
	latest int64

	// identities says which broker is at a tap's address, and machines at its IP.
	identities, machines map[site]brokerKey
	brokerAt             map[serial]*Broker
	topicAt              map[serial]*Topic
	// topicCalled finds the newest topic with a cluster and a name or an id.
	topicCalled map[topicKey]*Topic
	topicNames  map[string]string
}

// Snapshot returns the report so far. It may be called from any goroutine, and
// holds up events only while it copies the tables.
func (c *Collector) Snapshot() *Report { return c.snapshot(c.copy(true)) }

func (c *Collector) snapshot(b *builder) *Report {
	b.dropServers()
	b.buildSessions()
	b.buildBrokers()
	b.buildAPIs()
	b.buildTopics()
	b.buildClients()
	b.buildGroups()
	b.buildWriteToRead()
	b.buildTransactions()
	b.buildEncrypted()
	// The impacts come first, since a replaced finding changes them.
	b.buildImpacts()
	b.buildFindings()
	if c.scope != nil {
		b.narrow(c.scope)
	} else {
		b.coverDiagnosis()
	}
	b.markIdleTopics()
	b.finishSummary()
	b.buildChecked()
	return b.Report
}

// copy leaves out the growing tables, unless it is whole.
func (c *Collector) copy(whole bool) *builder {
	c.mu.Lock()
	defer c.mu.Unlock()
	b := &builder{
		Report: &Report{Summary: c.summary, Timeline: c.timeline.copy(), Events: append([]NotableEvent{}, c.notableEvents...)},
		taps:   c.taps.copy(), sites: c.sites.copy(), brokers: c.brokers.copy(), apis: c.apis.copy(), apiErrors: c.apiErrors.copy(),
		findings: c.findings.copy(), impacts: c.impacts.copy(), encrypted: c.encrypted.copy(), sides: c.sides, latest: c.latest,
		sessions: c.sessions.copy(), servers: c.servers.copy(),
	}
	if whole {
		b.clients = c.clients.copy()
		b.flows = c.flows.copy()
		b.topics = c.topics.copy()
		b.partitions = c.partitions.copy()
		b.groups = c.groups.copy()
		b.offsets = c.offsets.copy()
		b.memberships = slices.Clone(c.history.changes)
		b.transactions = c.transactions.copy()
		b.deliveries = c.copyDeliveries()
	}
	b.fleet = c.fleet
	b.repeats = c.repeats
	b.Summary.Connections = c.tally.Connections + c.tally.Encrypted()
	b.Summary.Exchanges = c.tally.Exchanges
	b.Summary.ZooKeeperExchanges = c.tally.ZooKeeperExchanges
	b.Summary.Gaps = c.tally.Gaps
	b.Summary.GapBytes = c.tally.GapBytes
	b.Summary.Undecoded = c.tally.Undecoded
	b.Summary.Encrypted = c.tally.Encrypted()
	c.noteLimits(b)
	return b
}

func (b *builder) note(format string, args ...any) {
	b.Summary.Notes = append(b.Summary.Notes, fmt.Sprintf(format, args...))
}

// coverDiagnosis widens the period: saved impacts and findings may be all that
// is left of the time that they cover.
func (b *builder) coverDiagnosis() {
	s := &b.Summary
	for _, e := range slices.Concat(b.Findings, b.Impacts) {
		if s.First.IsZero() {
			s.First = e.Time
			s.Last = e.Time
		}
		if !e.First.IsZero() && e.First.Before(s.First) {
			s.First = e.First
		}
		if e.Last.After(s.Last) {
			s.Last = e.Last
		}
	}
}

func (b *builder) finishSummary() {
	s := &b.Summary
	s.First = s.First.UTC()
	s.Last = s.Last.UTC()
	s.DurationMillis = event.Millis(s.Last.Sub(s.First)).Value
	for i := range b.Events {
		b.Events[i].Msg = b.nameTopics(b.Events[i].Msg)
	}
	slices.SortStableFunc(b.Events, func(x, y NotableEvent) int { return x.Time.Compare(y.Time) })

	var terse []string
	for _, tap := range b.taps {
		if tap.key != "" {
			s.Taps = append(s.Taps, tap.key)
		}
		if !tap.value.verbose {
			terse = append(terse, tap.key)
		}
	}
	slices.Sort(s.Taps)
	b.noteTerse(sortedSet(terse))
	b.noteLosses()
}

func (b *builder) noteTerse(taps []string) {
	if b.Summary.Source != Saved || len(taps) == 0 {
		return
	}
	whose := "These events"
	if len(taps) < len(b.taps) {
		if taps[0] == "" {
			taps[0] = "the tap without a name"
		}
		whose = "The events of " + text.Listed(taps, 5)
	}
	b.note("%s were saved without -v. Latency, traffic, high watermarks, committed offsets and lag need it; brokers, topics and clients show only what a notable event named.", whose)
}

func (b *builder) noteLosses() {
	s := &b.Summary
	unnamed := 0
	for _, t := range b.Topics {
		if t.Topic == "" {
			unnamed++
		}
	}
	if unnamed > 0 {
		b.note("No name was seen for %s, only an id. For names, read the capture with --metadata and the output of 'kafkatap report -b HOST:PORT -o json'.", text.Counted(unnamed, "topic"))
	}
	if s.Source == Cluster && slices.ContainsFunc(b.Brokers, func(broker *Broker) bool { return broker.State == "unreachable" }) {
		b.note("Groups that an unreachable broker coordinates are missing, and so are the high watermarks of the partitions that it leads.")
	}
	if s.Encrypted > 0 {
		b.note("%s could not be read; 'kafkatap read' says why. It takes the clients' secrets in --keylog, or else 'kafkatap proxy --command-config'.", text.Counted(s.Encrypted, "TLS connection"))
	}
	if s.Gaps > 0 {
		b.note("Counts are too low, since %s (%s) hid traffic.", text.Counted(s.Gaps, "gap"), size(s.GapBytes))
	}
	if s.Undecoded > 0 {
		b.note("%s could not be decoded; 'kafkatap read' says why.", text.Counted(s.Undecoded, "frame"))
	}
}
