package diagnose

import (
	"cmp"
	"slices"
	"time"

	"kafkatap/decode/event"
	"kafkatap/internal/analysis/progress"
	"kafkatap/internal/analysis/state"
	"kafkatap/internal/kafka"
)

// detector finds one kind of finding. Each embeds base, which does nothing, and
// writes the methods that it needs.
type detector interface {
	// observe takes the events that its kind asks for. c is their connection, or nil.
	observe(e *event.Event, c *state.Conn)
	// explain returns the finding that accounts for one sign of an impact, or nil.
	// It is asked again while the impact lasts, so it must count nothing.
	explain(i *progress.Impact, s *progress.Sign) incident
	// review lets time decide.
	review()

	bind(base)
}

type base struct {
	*diagnoser
	kind *kind
	// suspected counts its open incidents.
	suspected int
}

func (*base) observe(*event.Event, *state.Conn)                 {}
func (*base) explain(*progress.Impact, *progress.Sign) incident { return nil }
func (*base) review()                                           {}
func (b *base) bind(to base)                                    { *b = to }

// rank is the order in which detectors are asked to explain a sign.
type rank uint8

const (
	// neverExplains is for waste and risk.
	neverExplains rank = iota
	// proven is a cause that the sign states, such as a denial.
	proven
	// ofNetwork comes before ofBroker, which would look the same to one client.
	ofNetwork
	ofBroker
	// ofPartition is what follows from a broker's trouble.
	ofPartition
	ofClient
	// lastResort restates the sign more than it explains it.
	lastResort
)

// kind describes a detector and its findings.
type kind struct {
	name event.FindingKind
	// level is the least. Harm raises it.
	level event.Level
	// when says in a sentence what raises it. The manual is made from these.
	when string
	rank rank
	// quiet is how long after its last sign the same thing counts as a new incident.
	quiet time.Duration
	// events are the kinds that it observes, and apis the exchanges.
	events  []event.Kind
	apis    []int16
	allAPIs bool
	// aboutClient is true if it would blame kafkatap for its own questions.
	aboutClient bool

	start func() detector
}

var kinds []*kind

// register adds a detector. It must be called while the package is initialised.
func register[T any, P interface {
	*T
	detector
}](k kind) *kind {
	k.start = func() detector { return P(new(T)) }
	k.quiet = cmp.Or(k.quiet, 5*time.Minute)
	at, _ := slices.BinarySearchFunc(kinds, k.name, func(other *kind, name event.FindingKind) int { return cmp.Compare(other.name, name) })
	kinds = slices.Insert(kinds, at, &k)
	return &k
}

// Kind is a kind of finding, as it is listed for users.
type Kind struct {
	Name  event.FindingKind
	Level event.Level
	When  string
	// Explains is true if it can be the cause of an impact.
	Explains bool
}

// Kinds lists the kinds of finding by name.
func Kinds() (list []Kind) {
	for _, k := range kinds {
		list = append(list, Kind{Name: k.name, Level: k.level, When: k.when, Explains: k.rank != neverExplains})
	}
	return list
}

// detectors are those of one source.
type detectors struct {
	running, explainers []detector
	byEvent             map[event.Kind][]detector
	byAPI               [kafka.MaxKey + 1][]detector
	general             *unexplained
}

func (d *diagnoser) startDetectors(options Options) {
	d.byEvent = map[event.Kind][]detector{}
	byRank := slices.SortedStableFunc(slices.Values(kinds), func(a, b *kind) int { return cmp.Compare(a.rank, b.rank) })
	for _, k := range byRank {
		if slices.Contains(options.Disabled, k.name) || options.Snapshot && k.aboutClient {
			continue
		}
		started := k.start()
		started.bind(base{diagnoser: d, kind: k})
		d.running = append(d.running, started)
		if k.rank != neverExplains {
			d.explainers = append(d.explainers, started)
		}
		for _, observed := range k.events {
			d.byEvent[observed] = append(d.byEvent[observed], started)
		}
		for key := range d.byAPI {
			if k.allAPIs || slices.Contains(k.apis, int16(key)) {
				d.byAPI[key] = append(d.byAPI[key], started)
			}
		}
	}
	d.general = &unexplained{base{diagnoser: d, kind: unexplainedKind}}
}

func (ds *detectors) observersOf(e *event.Event) []detector {
	if e.Kind != event.Exchange {
		return ds.byEvent[e.Kind]
	}
	if key := e.APIKey; key.Known && key.Value >= 0 && key.Value <= kafka.MaxKey {
		return ds.byAPI[key.Value]
	}
	return nil
}
