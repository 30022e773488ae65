package versions

import (
	"cmp"
	"maps"
	"slices"

	"kafkatap/decode/event"
	"kafkatap/internal/kafka"
)

// Table is the document that `versions -o json` writes.
type Table struct {
	Brokers     []*Broker    `json:"brokers"`
	Differences []Difference `json:"differences"`
	Clients     []*Client    `json:"clients"`
	// Notes say what is missing, and why.
	Notes []string `json:"notes,omitzero"`

	probed bool
}

// Broker is what one listener of a broker offers, or else why that is not known.
type Broker struct {
	ClusterID string           `json:"cluster_id,omitzero"`
	BrokerID  event.Opt[int32] `json:"broker_id,omitzero"`
	Address   string           `json:"address"`
	Rack      string           `json:"rack,omitzero"`
	Fenced    bool             `json:"fenced,omitzero"`
	Release   string           `json:"broker_release,omitzero"`
	APIs      []Range          `json:"apis,omitzero"`
	Error     string           `json:"error_message,omitzero"`
}

// Difference is an API on which the brokers of a cluster do not agree.
type Difference struct {
	ClusterID string  `json:"cluster_id,omitzero"`
	API       string  `json:"api"`
	APIKey    int16   `json:"api_key"`
	Offers    []Offer `json:"offers"`
}

// Offer is one side of a Difference. Without versions, the API is not offered.
type Offer struct {
	Min       event.Opt[int32] `json:"min_version,omitzero"`
	Max       event.Opt[int32] `json:"max_version,omitzero"`
	Addresses []string         `json:"addresses"`
}

// Client is the connections from one host with one client id.
type Client struct {
	Tap             string `json:"tap,omitzero"`
	ClientID        string `json:"client_id,omitzero"`
	Host            string `json:"host,omitzero"`
	Software        string `json:"software,omitzero"`
	SoftwareVersion string `json:"software_version,omitzero"`
	APIs            []Use  `json:"apis"`
	Refused         bool   `json:"refused_by_kafka_4"`
}

// Use is a version of an API that a client sent.
type Use struct {
	API     string `json:"api"`
	APIKey  int16  `json:"api_key"`
	Version int16  `json:"api_version"`
	Count   int64  `json:"count"`
	Refused bool   `json:"refused_by_kafka_4,omitzero"`
	// NeedsRelease is the first Kafka 4 that accepts it, if that is not 4.0.0.
	NeedsRelease string `json:"needs_release,omitzero"`
}

// Table returns what was collected. If probed, the traffic was kafkatap's own:
// each advertised broker is listed once, and no client is.
func (c *Collector) Table(probed bool) *Table {
	t := &Table{Brokers: []*Broker{}, Differences: []Difference{}, Clients: []*Client{}, probed: probed}
	c.listBrokers(t, c.settleClusters())
	t.compare()
	if !probed {
		c.listClients(t)
	}
	if len(t.Brokers) == 0 {
		t.Notes = append(t.Notes, "no whole ApiVersions response was seen: a broker sends one only when a client connects, so capture that, or ask with 'kafkatap versions -b'")
	}
	if c.exchanges == 0 && len(c.clients) > 0 {
		t.Notes = append(t.Notes, "the versions that clients use are only in events that were saved with -v")
	}
	t.Notes = append(t.Notes, c.limitNotes()...)
	return t
}

// id is -1 when it is not known, as for a bootstrap address in Kafka's tool.
func (b *Broker) id() int32 {
	if !b.BrokerID.Known {
		return -1
	}
	return b.BrokerID.Value
}

func (b *Broker) find(key int16) (Range, bool) {
	if i, ok := slices.BinarySearchFunc(b.APIs, key, func(r Range, key int16) int { return cmp.Compare(r.APIKey, key) }); ok {
		return b.APIs[i], true
	}
	return Range{}, false
}

// compare leaves out controllers' listeners, which serve other APIs by design.
func (t *Table) compare() {
	const produce = 0
	clusters := map[string][]*Broker{}
	for _, b := range t.Brokers {
		if _, isBroker := b.find(produce); isBroker {
			clusters[b.ClusterID] = append(clusters[b.ClusterID], b)
		}
	}
	for _, cluster := range slices.Sorted(maps.Keys(clusters)) {
		keys := map[int16]bool{}
		for _, b := range clusters[cluster] {
			for _, r := range b.APIs {
				keys[r.APIKey] = true
			}
		}
		for _, key := range slices.Sorted(maps.Keys(keys)) {
			if offers := offersOf(clusters[cluster], key); len(offers) > 1 {
				t.Differences = append(t.Differences, Difference{cluster, kafka.APIName(key), key, offers})
			}
		}
	}
}

func offersOf(brokers []*Broker, key int16) (offers []Offer) {
	for _, b := range brokers {
		var offer Offer
		if r, ok := b.find(key); ok {
			offer.Min = event.Some(r.Min)
			offer.Max = event.Some(r.Max)
		}
		i := slices.IndexFunc(offers, func(o Offer) bool { return o.Min == offer.Min && o.Max == offer.Max })
		if i < 0 {
			i = len(offers)
			offers = append(offers, offer)
		}
		offers[i].Addresses = append(offers[i].Addresses, b.Address)
	}
	return offers
}

func (c *Collector) listClients(t *Table) {
	for _, client := range c.clients {
		client.APIs = []Use{}
		t.Clients = append(t.Clients, client)
	}
	for use, count := range c.uses {
		refused := isRefused(use.key, use.version)
		use.client.APIs = append(use.client.APIs, Use{
			API: kafka.APIName(use.key), APIKey: use.key, Version: use.version, Count: count,
			Refused: refused, NeedsRelease: kafka.RestoredIn(use.key, use.version),
		})
		use.client.Refused = use.client.Refused || refused
	}
	for _, client := range t.Clients {
		slices.SortFunc(client.APIs, func(x, y Use) int { return cmp.Or(cmp.Compare(x.APIKey, y.APIKey), cmp.Compare(x.Version, y.Version)) })
	}
	slices.SortFunc(t.Clients, func(x, y *Client) int {
		return cmp.Or(cmp.Compare(x.ClientID, y.ClientID), cmp.Compare(x.Host, y.Host), cmp.Compare(x.Tap, y.Tap))
	})
}

// isRefused reports whether Kafka 4 would refuse a version of an API.
func isRefused(key, version int16) bool {
	floor, exists := kafka.Kafka4Floor(key)
	return isKnown(key) && (!exists || version < floor)
}
