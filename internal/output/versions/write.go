package versions

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"kafkatap/internal/kafka"
	"kafkatap/internal/text"
)

// WriteJSON writes the table as one document, on one line.
func (t *Table) WriteJSON(w io.Writer) error {
	encoded, err := json.Marshal(t)
	if err == nil {
		_, err = w.Write(append(text.SafeJSON(encoded), '\n'))
	}
	return err
}

// page collects lines, whose text it neutralises.
type page struct{ text []byte }

func (p *page) line(words string) { p.text = append(text.AppendSafe(p.text, words), '\n') }

func (p *page) item(words string) {
	p.text = append(p.text, '\t')
	p.line(words)
}

func (p *page) heading(words string) {
	if len(p.text) > 0 {
		p.line("")
	}
	p.line(words)
}

// WriteText writes each broker as kafka-broker-api-versions does. For a probe
// that is all, so that it can stand in for that tool. The notes are left to the
// caller.
func (t *Table) WriteText(w io.Writer) error {
	var p page
	for _, b := range t.Brokers {
		p.broker(b)
	}
	if !t.probed {
		p.differences(t.Differences)
		p.clients(t.Clients)
	}
	_, err := w.Write(p.text)
	return err
}

func (p *page) broker(b *Broker) {
	node := fmt.Sprintf("%s (id: %d rack: %s isFenced: %t) -> ", b.Address, b.id(), cmp.Or(b.Rack, "null"), b.Fenced)
	if b.Error != "" {
		p.line(node + "ERROR: " + b.Error)
		return
	}
	lines := map[int16]string{}
	for key := range kafka.MaxKey + 1 {
		if !slices.Contains(notForClients, key) {
			lines[key] = fmt.Sprintf("%s(%d): UNSUPPORTED", kafka.APIName(key), key)
		}
	}
	for _, r := range b.APIs {
		lines[r.APIKey] = r.line()
	}
	p.line(node + "(")
	for i, key := range slices.Sorted(maps.Keys(lines)) {
		if i < len(lines)-1 {
			lines[key] += ","
		}
		p.item(lines[key])
	}
	p.line(")")
}

func (p *page) differences(differences []Difference) {
	if len(differences) > 0 {
		p.heading("Brokers differ on:")
	}
	for _, d := range differences {
		var sides []string
		for _, offer := range d.Offers {
			versions := "not offered"
			if offer.Min.Known {
				versions = Range{Min: offer.Min.Value, Max: offer.Max.Value}.versions()
			}
			sides = append(sides, versions+" at "+strings.Join(offer.Addresses, ", "))
		}
		p.item(d.API + ": " + strings.Join(sides, "; "))
	}
}

func (p *page) clients(clients []*Client) {
	clients = slices.DeleteFunc(slices.Clone(clients), func(c *Client) bool { return len(c.APIs) == 0 })
	if len(clients) == 0 {
		return
	}
	p.heading("Clients use:")
	for _, c := range clients {
		p.item(c.describe(Use.name))
	}
	refused := p.section("Kafka 4 would refuse (KIP-896):", clients, Use.refusal)
	restored := p.section("Kafka 4.0.0 would refuse, though later releases do not:", clients, Use.restoration)
	if !refused && !restored {
		p.heading("Kafka 4 accepts every version that these clients used.")
	}
}

// section lists the clients for which remark has something to say, if any.
func (p *page) section(heading string, clients []*Client, remark func(Use) string) (written bool) {
	for _, c := range clients {
		line := c.describe(remark)
		if line == "" {
			continue
		}
		if !written {
			p.heading(heading)
		}
		p.item(line)
		written = true
	}
	return written
}

// describe joins the remarks on a client's versions. Without any it is empty.
func (c *Client) describe(remark func(Use) string) string {
	var remarks []string
	for _, use := range c.APIs {
		if words := remark(use); words != "" {
			remarks = append(remarks, words)
		}
	}
	if remarks == nil {
		return ""
	}
	return c.name() + ": " + strings.Join(remarks, ", ")
}

func (u Use) name() string { return fmt.Sprintf("%s v%d", u.API, u.Version) }

func (u Use) refusal() string {
	floor, exists := kafka.Kafka4Floor(u.APIKey)
	switch {
	case !u.Refused:
		return ""
	case exists:
		return fmt.Sprintf("%s (needs v%d)", u.name(), floor)
	}
	return u.name() + " (removed)"
}

func (u Use) restoration() string {
	if u.NeedsRelease == "" {
		return ""
	}
	return fmt.Sprintf("%s (needs Kafka %s or later)", u.name(), u.NeedsRelease)
}

func (c *Client) name() string {
	name := cmp.Or(c.ClientID, "a client") + " at " + c.Host
	if c.Software != "" {
		name += " (" + strings.TrimSpace(c.Software+" "+c.SoftwareVersion) + ")"
	}
	return name
}
