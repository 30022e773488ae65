// Package plan turns a seed into everything that one drill varies.
package plan

import (
	"fmt"
	"math/rand/v2"
)

// Brokers is the size of the cluster.
const Brokers = 3

// Plan describes one drill.
type Plan struct {
	Seed    int     `json:"seed"`
	Fault   Fault   `json:"fault"`
	Variant Variant `json:"variant,omitzero"`
	// Broker leads the victims' partition 0 and holds nothing of the
	// bystanders' topic. A fault that hits one broker hits this one.
	Broker int32 `json:"broker"`
	// MidStream starts the capture when the applications already run.
	MidStream bool `json:"mid_stream"`
	// The capture holds healthy traffic, the fault, and the time after recovery.
	BeforeMillis int `json:"before_ms"`
	FaultMillis  int `json:"fault_ms"`
	AfterMillis  int `json:"after_ms"`

	Victims    Pair `json:"victims"`
	Bystanders Pair `json:"bystanders"`
}

// Pair is a producer, a consumer, and their topic.
type Pair struct {
	Library Library `json:"library"`
	// Producer and Consumer are client ids.
	Producer string `json:"producer"`
	Consumer string `json:"consumer"`
	Group    string `json:"group"`
	Topic    string `json:"topic"`
	// Replicas lists the brokers of each partition, its leader first.
	Replicas [][]int32 `json:"replicas"`
	MinISR   int       `json:"min_isr"`
	// Backlog is how many records the topic holds before the pair starts.
	Backlog int `json:"backlog,omitzero"`

	SASL                 bool `json:"sasl"`
	RequestTimeoutMillis int  `json:"request_timeout_ms"`

	RecordsPerSecond      int  `json:"records_per_second"`
	RecordBytes           int  `json:"record_bytes"`
	Acks                  int  `json:"acks"`
	Idempotent            bool `json:"idempotent"`
	DeliveryTimeoutMillis int  `json:"delivery_timeout_ms"`

	KIP848               bool `json:"kip848"`
	ReadCommitted        bool `json:"read_committed"`
	AutoCommit           bool `json:"auto_commit"`
	CommitIntervalMillis int  `json:"commit_interval_ms"`
	SessionTimeoutMillis int  `json:"session_timeout_ms"`
	HeartbeatMillis      int  `json:"heartbeat_ms"`
	PollIntervalMillis   int  `json:"poll_interval_ms"`
	// WorkMillis is how long the consumer takes over a record.
	WorkMillis int `json:"work_ms"`
}

// The names say nothing of who is the victim.
var names = []string{"orders", "payments", "clicks", "invoices", "stock", "emails", "trips", "alerts"}

// New returns the plan of a seed, from 1 up. It is the same on every machine.
func New(seed int) Plan {
	fault, library := deal(seed)
	r := rand.New(rand.NewPCG(uint64(seed), 1))
	p := Plan{
		Seed:         seed,
		Fault:        fault,
		Broker:       1 + r.Int32N(Brokers),
		MidStream:    r.IntN(5) < 2,
		BeforeMillis: between(r, 4000, 8000),
		FaultMillis:  between(r, 8000, 20000),
		AfterMillis:  between(r, 2000, 5000),
	}
	if len(variants[fault]) > 0 {
		p.Variant = oneOf(r, variants[fault]...)
	}
	second := p.Broker%Brokers + 1
	third := second%Brokers + 1
	order := r.Perm(len(names))
	p.Victims = newPair(r, library, names[order[0]], seed)
	p.Victims.place(r, p.Broker, second, third)
	p.Bystanders = newPair(r, oneOf(r, allLibraries...), names[order[1]], seed)
	p.Bystanders.place(r, third, second)
	p.makeFaultBite(r)
	return p
}

// deal shuffles the deck again for each round of seeds. A fault meets the next
// library in each round.
func deal(seed int) (Fault, Library) {
	faults := deck
	if seed > secondDeckAbove {
		faults = secondDeck
	}
	round := (seed - 1) / len(faults)
	shuffled := rand.New(rand.NewPCG(uint64(round), 0)).Perm(len(faults))
	card := shuffled[(seed-1)%len(faults)]
	libraries := faults[card].libraries()
	return faults[card], libraries[(card+round)%len(libraries)]
}

func newPair(r *rand.Rand, library Library, name string, seed int) Pair {
	p := Pair{
		Library:              library,
		Producer:             name + "-api",
		Consumer:             name + "-worker",
		Group:                fmt.Sprintf("%s-workers-%d", name, seed),
		Topic:                fmt.Sprintf("%s-%d", name, seed),
		SASL:                 r.IntN(5) == 0,
		RequestTimeoutMillis: oneOf(r, 6000, 10000, 30000, 30000),
		RecordsPerSecond:     between(r, 6, 14),
		RecordBytes:          oneOf(r, 60, 200, 700, 2000),
		Acks:                 oneOf(r, -1, -1, 1),
		KIP848:               library.hasKIP848() && r.IntN(3) == 0,
		ReadCommitted:        r.IntN(3) == 0,
		AutoCommit:           r.IntN(3) > 0,
		CommitIntervalMillis: oneOf(r, 500, 1000, 2000),
		SessionTimeoutMillis: oneOf(r, 10000, 30000, 45000),
		HeartbeatMillis:      oneOf(r, 1000, 3000),
		PollIntervalMillis:   300000,
		WorkMillis:           r.IntN(4),
	}
	p.Idempotent = p.Acks == -1 && library != KafkaGo && r.IntN(3) > 0
	p.DeliveryTimeoutMillis = oneOf(r, p.RequestTimeoutMillis+1000, 120000, 120000)
	if p.AutoCommit {
		p.CommitIntervalMillis = oneOf(r, 1000, 5000)
	}
	return p
}

// place spreads the topic over the brokers, starting with the first.
func (p *Pair) place(r *rand.Rand, brokers ...int32) {
	copies := min(oneOf(r, 1, 2, 3, 3), len(brokers))
	p.MinISR = min(oneOf(r, 1, 2), copies)
	p.Replicas = make([][]int32, between(r, 1, 4))
	for partition := range p.Replicas {
		for i := range copies {
			p.Replicas[partition] = append(p.Replicas[partition], brokers[(partition+i)%len(brokers)])
		}
	}
}

func between(r *rand.Rand, low, high int) int { return low + r.IntN(high-low+1) }

func oneOf[T any](r *rand.Rand, choices ...T) T { return choices[r.IntN(len(choices))] }
