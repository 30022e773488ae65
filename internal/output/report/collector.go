package report

import (
	"cmp"
	"math"
	"sync"
	"time"

	"kafkatap/decode/event"
	"kafkatap/internal/analysis/journey"
	"kafkatap/internal/bounded"
	"kafkatap/internal/bounded/budget"
	"kafkatap/internal/output/fleet"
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
	// MaxClients is 10,000 by default.
	MaxClients int
	// MaxFindings is for one kind, and 1,000 by default. The report has room for
	// several times as many findings, and as many impacts.
	MaxFindings int
	// Scope is nil for a report on everything.
	Scope Scope
	// Fleet is for saved events, which may come from several taps.
	Fleet fleet.Fleet
}

// defaultMaxClients is less than the diagnosis follows, since the report also
// keeps those that left long ago.
const defaultMaxClients = 10_000

// The limits that no option sets.
const (
	maxSites         = 10_000
	maxAPIRows       = 4_000
	maxDeliveryRows  = 2_000
	maxTaps          = 10_000
	maxNotableEvents = 2_000
	maxUnclaimed     = 1 << 17
)

// Collector is the event.Consumer that a Report is drawn from.
//
// It files each event under the names that the event has. What is learnt later
// (a topic's name, an address's broker and cluster) is joined up by Snapshot.
type Collector struct {
	mu      sync.Mutex
	summary Summary
	tally   tally.Tally
	sides   sides
	scope   Scope
	growth  growth
	// relevance is the current event's.
	relevance relevance
	// latest is the time of the newest event of the period, in Unix milliseconds.
	latest int64
	// now is the current event's time in Unix milliseconds.
	now      int64
	timeline timeline

	taps         table[string, tapFacts]
	sites        table[site, siteFacts]
	brokers      table[brokerKey, brokerFacts]
	apis         table[apiKey, apiFacts]
	apiErrors    table[apiErrorKey, int64]
	clients      table[clientKey, clientFacts]
	flows        table[flowKey, struct{}]
	topics       table[topicKey, topicFacts]
	partitions   table[partitionKey, partitionFacts]
	groups       table[groupKey, groupFacts]
	offsets      table[offsetKey, int64]
	findings     table[diagnosisKey, *event.Event]
	impacts      table[diagnosisKey, *event.Event]
	transactions table[clusterTransaction, transactionFacts]
	sessions     table[sessionKey, Session]
	servers      table[string, struct{}]
	encrypted    table[serial, encryptedFacts]
	deliveries   table[deliveryKey, deliveryFacts]
	shared       table[sharedKey, []view]
	history      history
	meter        *journey.Meter
	// limits holds the latest word on each thing that a limit left out.
	limits   table[string, string]
	follower budget.Follower

	fleet fleet.Fleet
	// repeats counts the events that a second tap showed again.
	repeats int64

	// named finds the topic that last had a name, when an event gives no id.
	named          map[topicKey]*topicRow
	notableEvents  []NotableEvent
	notableDropped int64
	// unclaimed holds the connections whose client has not named itself yet.
	unclaimed map[connKey]bool
	shortcuts [shortcutCount]shortcut
}

type tapFacts struct {
	// verbose is true once a debug event came from the tap.
	verbose bool
	// heard is the time of its last saved event, in Unix milliseconds.
	heard int64
}

// New returns an empty Collector.
func New(options Options) *Collector {
	partitions := cmp.Or(options.MaxPartitions, bounded.DefaultMaxPartitions)
	groups := cmp.Or(options.MaxGroups, bounded.DefaultMaxGroups)
	const kinds = 5
	diagnoses := kinds * min(cmp.Or(options.MaxFindings, bounded.DefaultMaxFindings), math.MaxInt/kinds)
	c := &Collector{
		growth:       growth{at: time.Now()},
		limits:       newTable[string, string](maxLimitNotes),
		summary:      Summary{Source: cmp.Or(options.Source, Traffic)},
		taps:         newTable[string, tapFacts](maxTaps),
		sites:        newTable[site, siteFacts](maxSites),
		brokers:      newTable[brokerKey, brokerFacts](maxSites),
		apis:         newTable[apiKey, apiFacts](maxAPIRows),
		apiErrors:    newTable[apiErrorKey, int64](maxAPIRows),
		clients:      newTable[clientKey, clientFacts](cmp.Or(options.MaxClients, defaultMaxClients)),
		flows:        newTable[flowKey, struct{}](partitions),
		topics:       newTable[topicKey, topicFacts](partitions),
		partitions:   newTable[partitionKey, partitionFacts](partitions),
		groups:       newTable[groupKey, groupFacts](groups),
		offsets:      newTable[offsetKey, int64](partitions),
		findings:     newDiagnosisTable(diagnoses),
		impacts:      newDiagnosisTable(diagnoses),
		transactions: newTable[clusterTransaction, transactionFacts](groups),
		sessions:     newTable[sessionKey, Session](maxSessions),
		servers:      newTable[string, struct{}](maxSites),
		encrypted:    newTable[serial, encryptedFacts](maxAPIRows),
		deliveries:   newTable[deliveryKey, deliveryFacts](maxDeliveryRows),
		shared:       newTable[sharedKey, []view](maxSharedConnections),
		fleet:        options.Fleet,
		scope:        options.Scope,
		named:        map[topicKey]*topicRow{},
		unclaimed:    map[connKey]bool{},
	}
	c.meter = journey.NewMeter(c.delivered)
	return c
}

// Event implements event.Consumer.
func (c *Collector) Event(e *event.Event) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.summary.Events++
	c.hear(e)
	if c.isRepeat(e) {
		return
	}
	if c.scope != nil {
		c.scope.See(e)
	}
	switch e.Kind {
	case event.Finding:
		c.finding(e)
	case event.Impact:
		c.impact(e)
	default:
		c.fact(e)
	}
}

func (c *Collector) fact(e *event.Event) {
	c.relevance = c.relevanceOf(e)
	if c.relevance == tooLate {
		// A name that is learnt late still names what came before.
		if e.Kind == event.TopicState && e.State == "" {
			c.topicState(e)
		}
		return
	}
	c.now = e.Time.UnixMilli()
	c.latest = max(c.latest, c.now)
	if c.relevance == relevant {
		c.count(e)
	}
	if e.Kind == event.Exchange {
		c.exchange(e)
	} else {
		c.updateState(e)
	}
	c.meter.Event(e)
}

// count takes an event into the sums that are not a table's.
func (c *Collector) count(e *event.Event) {
	c.tally.Count(e)
	c.advance(e.Time)
	if e.Kind == event.Exchange {
		return
	}
	if e.Level > event.Debug || c.summary.Source == Saved {
		c.notable(e)
	}
	if e.Encrypted || e.Kind == event.EncryptedExchange {
		c.encryptedEvent(e)
	}
}

// weight is how often an event counts.
func (c *Collector) weight(e *event.Event) int64 {
	if c.relevance == tooEarly {
		return 0
	}
	return tally.Weight(e)
}

func (c *Collector) updateState(e *event.Event) {
	switch e.Kind {
	case event.ConnectionOpen, event.ConnectionClose, event.VersionNegotiation, event.Auth:
		c.connectionEvent(e)
	case event.ConnectionFailed, event.BrokerState, event.BrokerChange, event.ControllerChange:
		c.brokerEvent(e)
	case event.Gap:
		if e.LeftOut != "" {
			c.leftOut(e)
		}
	case event.ZooKeeperConnection:
		c.noteServer(e)
	case event.ZooKeeperSession:
		c.noteServer(e)
		c.sessionEvent(e)
	case event.TopicState:
		c.topicState(e)
	case event.PartitionState, event.LeaderChange, event.ISRChange:
		c.partitionState(e)
	case event.Rebalance, event.GroupState, event.MemberLeft, event.OffsetCommit, event.CoordinatorChange:
		c.groupEvent(e)
	case event.APIError, event.LeaderError:
		c.classifyError(e)
	case event.Transaction:
		c.transactionEnded(e)
	case event.TransactionState:
		c.transactionDescribed(e)
	case event.Admin:
		if e.ActionName == "delete_group" && e.OK.Value {
			c.groupEvent(e)
		}
	}
}

// End implements event.Consumer.
func (*Collector) End() {}

func (c *Collector) advance(now time.Time) {
	s := &c.summary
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
	tap := c.taps.get(clip(e.Tap), c.now)
	if e.Level == event.Debug {
		tap.value.verbose = true
		return
	}
	if e.Broker != "" {
		c.site(e)
	}
	interval := c.timeline.at(c.now)
	if e.Level >= event.Warn {
		interval.Problems += tally.Weight(e)
	} else if e.Kind == event.VersionNegotiation || e.Kind == event.Auth || e.Kind == event.TLS {
		// Every connection has these, and the table of clients sums them up.
		return
	}
	if len(c.notableEvents) >= maxNotableEvents {
		c.notableEvents = c.notableEvents[1:]
		c.notableDropped++
	}
	c.notableEvents = append(c.notableEvents, NotableEvent{e.Time.UTC(), e.Level, e.Kind, clipTo(e.Message(), 1000), clip(e.Tap), weighForStory(e)})
}
