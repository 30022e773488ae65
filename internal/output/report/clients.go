package report

import (
	"cmp"
	"slices"
	"strings"

	"kafkatap/decode/event"
	"kafkatap/internal/netaddr"
)

type clientKey struct{ tap, id, host string }

type clientFacts struct {
	software, version string
	principals        []string
	connections       int64
	calls             Calls
	moved             Moved
	attempts          attempts
	settings          settings
}

type connKey struct {
	tap, client string
	conn        uint64
}

// flowKey says that a client writes or reads a topic.
type flowKey struct {
	client, topic serial
	writes        bool
}

func (c *Collector) client(e *event.Event) *row[clientKey, clientFacts] {
	forgotten := c.clients.forgotten
	r := c.clients.get(clientKey{clip(e.Tap), clip(e.ClientID), clip(netaddr.Host(e.Client))}, c.now)
	if c.clients.forgotten > forgotten {
		c.flows.remove(func(flow *row[flowKey, struct{}]) bool { return !c.clients.has(flow.key.client) })
	}
	if conn := (connKey{e.Tap, e.Client, e.Conn}); c.unclaimed[conn] {
		delete(c.unclaimed, conn)
		r.value.connections++
	}
	if !e.OK.Is(false) {
		r.value.principals = including(r.value.principals, clip(e.Principal))
	}
	return r
}

func (c *Collector) connectionEvent(e *event.Event) {
	conn := connKey{e.Tap, e.Client, e.Conn}
	switch e.Kind {
	case event.ConnectionOpen:
		c.sides.joinedLate = c.sides.joinedLate || e.JoinedLate
		if len(c.unclaimed) >= maxUnclaimed {
			clear(c.unclaimed)
		}
		c.unclaimed[conn] = true
	case event.ConnectionClose:
		delete(c.unclaimed, conn)
	default:
		client := &c.client(e).value
		if e.Software != "" {
			client.software = clip(e.Software)
			client.version = clip(e.SoftwareVersion)
		}
		if e.Kind == event.Auth {
			client.settings.logins = including(client.settings.logins, clip(e.Mechanism))
		}
		if e.BrokerRelease != "" {
			facts := &c.site(e).value
			facts.release = clip(e.BrokerRelease)
			facts.answered = c.now
		}
	}
}

func (b *builder) buildClients() {
	b.Clients = []*Client{}
	if b.Summary.Source == Cluster {
		return // the only one is kafkatap
	}
	clientAt := make(map[serial]*Client, len(b.clients))
	views := settingsViews{}
	for _, r := range b.clients {
		facts := &r.value
		view := views.of(&facts.settings)
		clientAt[r.serial] = &Client{
			Tap: r.key.tap, ClientID: r.key.id, Host: r.key.host, Software: facts.software, Version: facts.version,
			Principal: strings.Join(facts.principals, ", "), Connections: facts.connections, Calls: facts.calls, Moved: facts.moved,
			Settings: view.shown, APIVersions: view.apiVersions, attempts: facts.attempts,
		}
		b.Clients = append(b.Clients, clientAt[r.serial])
	}
	for _, r := range b.flows {
		switch client, topic := clientAt[r.key.client], b.topicAt[r.key.topic]; {
		case client == nil || topic == nil:
		case r.key.writes:
			client.Writes = append(client.Writes, topic.name())
			topic.Writers = append(topic.Writers, client.name())
		default:
			client.Reads = append(client.Reads, topic.name())
			topic.Readers = append(topic.Readers, client.name())
		}
	}
	for _, topic := range b.Topics {
		topic.Writers = sortedSet(topic.Writers)
		topic.Readers = sortedSet(topic.Readers)
	}
	for _, client := range b.Clients {
		client.Writes = sortedSet(client.Writes)
		client.Reads = sortedSet(client.Reads)
	}
	slices.SortStableFunc(b.Clients, func(x, y *Client) int {
		return cmp.Or(cmp.Compare(y.RequestBytes+y.ResponseBytes, x.RequestBytes+x.ResponseBytes), cmp.Compare(x.ClientID, y.ClientID))
	})
}

func (c *Client) name() string { return cmp.Or(c.ClientID, c.Host) }
