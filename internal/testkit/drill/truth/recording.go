package truth

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"time"

	"kafkatap/internal/testkit/drill/plan"
)

// Recording is the file SEED.json, which lies beside SEED.pcap.gz.
type Recording struct {
	Plan    plan.Plan `json:"plan"`
	Capture Span      `json:"capture"`
	// Fault runs from the start of the fault until it was undone.
	Fault   Span     `json:"fault"`
	Clients []Client `json:"clients"`
}

// Client is one application, and what its log shows.
type Client struct {
	ID        string `json:"client_id"`
	Group     string `json:"group,omitzero"`
	Bystander bool   `json:"bystander"`
	Harms     []Harm `json:"harms,omitzero"`
}

// BacklogWriter names the log of the records that precede the victims' own.
const BacklogWriter = "backlog"

// Load reads a SEED.json.
func Load(path string) (*Recording, error) {
	data, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	r := &Recording{}
	if err := json.Unmarshal(data, r); err != nil {
		return nil, fmt.Errorf("%s is not a drill's recording: %w", path, err)
	}
	return r, nil
}

// Save writes a SEED.json.
func (r *Recording) Save(path string) error {
	data, err := json.MarshalIndent(r, "", " ")
	if err != nil {
		return err
	}
	return os.WriteFile(path, append(data, '\n'), 0o644)
}

// ReadLogs sets Clients from the folder that holds each one's CLIENT_ID.log.
func (r *Recording) ReadLogs(dir string) error {
	victims, err := readPair(dir, r.Plan.Victims, r.Capture)
	if err != nil {
		return err
	}
	bystanders, err := readPair(dir, r.Plan.Bystanders, r.Capture)
	if err != nil {
		return err
	}
	for i := range bystanders {
		bystanders[i].Bystander = true
	}
	r.Clients = slices.Concat(victims, bystanders)
	return nil
}

func readPair(dir string, pair plan.Pair, window Span) ([]Client, error) {
	produced, err := ReadLog(dir, pair.Producer)
	if err != nil {
		return nil, err
	}
	consumed, err := ReadLog(dir, pair.Consumer)
	if err != nil {
		return nil, err
	}
	var backlog []Entry
	if pair.Backlog > 0 {
		backlog, err = ReadLog(dir, BacklogWriter)
		if err != nil {
			return nil, err
		}
	}
	return []Client{
		{ID: pair.Producer, Harms: ProducerHarm(produced, window)},
		{ID: pair.Consumer, Group: pair.Group, Harms: ConsumerHarm(consumed, slices.Concat(backlog, produced), window)},
	}, nil
}

// ReadLog reads one client's log from a drill's folder of logs.
func ReadLog(dir, clientID string) ([]Entry, error) {
	path := filepath.Join(dir, clientID+".log")
	data, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	entries, err := ParseLog(data)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return entries, nil
}

// Shows reports whether any client came to that kind of harm.
func (r *Recording) Shows(kind Kind) bool {
	return slices.ContainsFunc(r.Clients, func(c Client) bool {
		return slices.ContainsFunc(c.Harms, func(h Harm) bool { return h.Kind == kind })
	})
}

// SeriousAfter is how long a harm must last for a report to have to show it.
const SeriousAfter = 5 * time.Second

// Episode is a time in which a client was hurt on one partition or another.
type Episode struct {
	Span
	Kinds []Kind
	// Serious is true if one of its harms lasted SeriousAfter.
	Serious bool
}

// Episodes merges the client's harms. A moment of progress between two of them
// does not end an episode.
func (c Client) Episodes() []Episode {
	var spans []Span
	for _, h := range c.Harms {
		spans = append(spans, h.Span)
	}
	var episodes []Episode
	for _, span := range Merge(spans, shortestStall) {
		e := Episode{Span: span}
		for _, h := range c.Harms {
			if !h.Near(span, 0) {
				continue
			}
			if !slices.Contains(e.Kinds, h.Kind) {
				e.Kinds = append(e.Kinds, h.Kind)
			}
			if h.Duration() >= SeriousAfter {
				e.Serious = true
			}
		}
		episodes = append(episodes, e)
	}
	return episodes
}
