package state

import (
	"maps"
	"slices"

	"kafkatap/decode/event"
	"kafkatap/internal/analysis/identity"
)

// Client is one client id on one host.
type Client struct {
	Slots
	identity.Client
	// Family stands for all numbered instances of an id. It may be the client itself.
	Family  *Client
	Machine *Host
	Library identity.Library
	// IsBroker is true for a broker or controller that calls another. It is a guess
	// from the id until the client writes or fetches.
	IsBroker bool
	// Conns counts its open connections.
	Conns int
	// Left is when it last closed a connection, and Unwatched when the source
	// last stopped following one.
	Seen, Left, Unwatched Instant
	// Dropped is when a broker last closed one.
	Dropped Instant
	// Memberships are its places in groups.
	Memberships []*Member
	// Forgotten is true once it has left the tables.
	Forgotten bool

	lostAt Instant
}

// Host is a machine with clients. A failed dial shows no more than that.
type Host struct {
	// Clients are in the order in which they were first seen.
	Clients []*Client

	paths map[*Broker]*Path
	// lostAt is its last gap that cannot be laid to one client.
	lostAt Instant
	heavyLoss
}

// Client returns the client that an event comes from.
func (s *State) Client(e *event.Event) *Client {
	return s.client(identity.ClientAt(e.Client, e.ClientID))
}

func (s *State) client(id identity.Client) *Client {
	c, isNew := entry(s, s.clients, id, s.Limits.Clients, "clients")
	c.Seen = s.Now
	if !isNew {
		c.Family.Seen = s.Now
		return c
	}
	c.Client = id
	c.IsBroker = id.IsNode()
	c.Library = identity.LibraryOfClientID(id.ID)
	c.Family = c
	if family := id.Family(); family != id {
		c.Family = s.client(family)
	}
	c.Machine, _ = entry(s, s.hosts, id.Host, s.Limits.Clients, "client hosts")
	c.Forgotten = s.clients[id] != c
	if !c.Forgotten {
		c.Machine.Clients = append(c.Machine.Clients, c)
	}
	return c
}

// Name is its identity's, unless that takes it for a broker and it has proved to be none.
func (c *Client) Name() string {
	if !c.IsBroker && c.ID != "" {
		return c.ID
	}
	return c.Client.Name()
}

func (c *Client) negotiated(e *event.Event) {
	if library := identity.LibraryOfSoftware(e.Software); library != identity.UnknownLibrary {
		c.Library = library
	}
}

func (s *State) sweepClients() {
	maps.DeleteFunc(s.clients, func(_ identity.Client, c *Client) bool {
		c.Forgotten = (s.Now-c.Seen).Abs() > departedExpiry || c.Seen < s.shedBefore
		return c.Forgotten
	})
	maps.DeleteFunc(s.hosts, func(_ string, h *Host) bool {
		h.Clients = slices.DeleteFunc(h.Clients, func(c *Client) bool { return c.Forgotten })
		return len(h.Clients) == 0
	})
}
