package report

import (
	"cmp"
	"sync"
	"time"

	"kafkatap/decode/event"
	"kafkatap/internal/output/tally"
)

// Options configure a Collector.
type Options struct {
	// Source is Traffic by default.
	Source Source
	// MaxPartitions bounds each of topics, partitions and committed offsets.
	// The default is 500,000.
	MaxPartitions int
	// MaxGroups is 100,000 by default.
	MaxGroups int
}

// The limits that no option sets.
const (
	maxFindings   = 5_000
	maxSites      = 10_000
	maxClients    = 10_000
	maxFlows      = 200_000
	maxAPIRows    = 4_000
	maxTaps       = 10_000
	maxHappenings = 2_000
	maxUnclaimed  = 1 << 17
)

// Collector is the event.Consumer that a Report is drawn from.
//
// It files each event under the names that the event has. What is learnt later
// (a topic's name, an address's broker and cluster) is joined up by Snapshot.
type Collector struct {
	mu      sync.Mutex
	summary Summary
	tally   tally.Tally
	// now is the current event's time in Unix milliseconds.
	now      int64
	timeline timeline

	taps       table[string, tapFacts]
	sites      table[site, siteFacts]
	brokers    table[brokerKey, brokerFacts]
	apis       table[apiKey, apiFacts]
	apiErrors  table[apiErrorKey, int64]
	clients    table[clientKey, clientFacts]
	flows      table[flowKey, struct{}]
	topics     table[topicKey, topicFacts]
	partitions table[partitionKey, partitionFacts]
	groups     table[groupKey, groupFacts]
	offsets    table[offsetKey, int64]
	findings   table[findingKey, *event.Event]
	history    history

	// named finds the topic that last had a name, when an event gives no id.
	named             map[topicKey]*topicRow
	happenings        []Happening
	happeningsDropped int64
	// unclaimed holds the connections whose client has not named itself yet.
	unclaimed map[connKey]bool
	shortcuts [shortcutCount]shortcut
}

type tapFacts struct {
	// verbose is true once a debug event came from the tap.
	verbose bool
}

// New returns an empty Collector.
func New(options Options) *Collector {
	partitions := cmp.Or(options.MaxPartitions, 500_000)
	groups := cmp.Or(options.MaxGroups, 100_000)
	return &Collector{
		summary:    Summary{Source: cmp.Or(options.Source, Traffic)},
		taps:       newTable[string, tapFacts](maxTaps),
		sites:      newTable[site, siteFacts](maxSites),
		brokers:    newTable[brokerKey, brokerFacts](maxSites),
		apis:       newTable[apiKey, apiFacts](maxAPIRows),
		apiErrors:  newTable[apiErrorKey, int64](maxAPIRows),
		clients:    newTable[clientKey, clientFacts](maxClients),
		flows:      newTable[flowKey, struct{}](maxFlows),
		topics:     newTable[topicKey, topicFacts](partitions),
		partitions: newTable[partitionKey, partitionFacts](partitions),
		groups:     newTable[groupKey, groupFacts](groups),
		offsets:    newTable[offsetKey, int64](partitions),
		findings:   newTable[findingKey, *event.Event](maxFindings),
		named:      map[topicKey]*topicRow{},
		unclaimed:  map[connKey]bool{},
	}
}

// Event implements event.Consumer.
func (c *Collector) Event(e *event.Event) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.summary.Events++
	c.tally.Count(e)
	if e.Kind == event.Finding {
		c.finding(e)
		return
	}
	c.advance(e.Time)
	if e.Kind == event.Exchange {
		c.exchange(e)
		return
	}
	if e.Level > event.Debug || c.summary.Source == Saved {
		c.notable(e)
	}
	switch e.Kind {
	case event.ConnectionOpen, event.ConnectionClose, event.VersionNegotiation, event.Auth:
		c.connectionEvent(e)
	case event.ConnectionFailed, event.BrokerState, event.BrokerChange, event.ControllerChange:
		c.brokerEvent(e)
	case event.TopicState:
		c.topicState(e)
	case event.PartitionState, event.LeaderChange, event.ISRChange:
		c.partitionState(e)
	case event.Rebalance, event.GroupState, event.MemberLeft, event.OffsetCommit, event.CoordinatorChange:
		c.groupEvent(e)
	case event.Admin:
		if e.ActionName == "delete_group" && e.OK.Value {
			c.groupEvent(e)
		}
	}
}

// Tick implements event.Consumer.
func (*Collector) Tick(time.Time) {}

// End implements event.Consumer.
func (*Collector) End() {}

func (c *Collector) advance(now time.Time) {
	s := &c.summary
	c.now = now.UnixMilli()
	if now.After(s.Last) {
		s.Last = now
		if s.First.IsZero() {
			s.First = now
		}
	} else if now.Before(s.First) {
		s.First = now
	}
}

func (c *Collector) notable(e *event.Event) {
	if tap := c.taps.get(clip(e.Tap), c.now); e.Level == event.Debug {
		tap.value.verbose = true
		return
	}
	if e.Broker != "" {
		c.site(e)
	}
	if interval := c.timeline.at(c.now); e.Level >= event.Warn {
		interval.Problems += tally.Weight(e)
	} else if e.Kind == event.VersionNegotiation || e.Kind == event.Auth || e.Kind == event.TLS {
		// Every connection has these, and the table of clients sums them up.
		return
	}
	if len(c.happenings) >= maxHappenings {
		c.happenings = c.happenings[1:]
		c.happeningsDropped++
	}
	c.happenings = append(c.happenings, Happening{e.Time.UTC(), e.Level, e.Kind, clipTo(e.Message(), 1000), clip(e.Tap)})
}
