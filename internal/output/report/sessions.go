package report

import (
	"cmp"
	"slices"
	"time"

	"kafkatap/decode/event"
	"kafkatap/internal/netaddr"
	"kafkatap/internal/text"
)

const maxSessions = 10_000

// Session is a client's session with ZooKeeper, as it was last seen.
type Session struct {
	Tap       string `json:"tap,omitzero"`
	SessionID string `json:"session_id,omitzero"`
	// Owner and Role are empty if the traffic does not show whose it is.
	Owner    string           `json:"owner,omitzero"`
	Role     event.Role       `json:"role,omitzero"`
	BrokerID event.Opt[int32] `json:"broker_id,omitzero"`
	Group    string           `json:"group,omitzero"`
	Host     string           `json:"host"`
	Server   string           `json:"server"`
	// State is open, disconnected, closed or expired.
	State         string           `json:"state"`
	TimeoutMillis event.Opt[int64] `json:"timeout_ms,omitzero"`
	// Estimated is true if the timeout was not seen to be granted.
	Estimated     bool               `json:"estimated,omitzero"`
	SilenceMillis event.Opt[float64] `json:"silence_ms,omitzero"`
	// Opened and Ended are zero if they were not seen.
	Opened time.Time `json:"opened,omitzero"`
	Ended  time.Time `json:"ended,omitzero"`
}

// sessionKey has an id or, until that is known, a connection.
type sessionKey struct {
	tap, id string
	conn    uint64
}

const stateOpen = "open"

func (c *Collector) sessionEvent(e *event.Event) {
	key := sessionKey{tap: clip(e.Tap), conn: e.Conn}
	if e.SessionID != "" {
		named := sessionKey{tap: key.tap, id: clip(e.SessionID)}
		if r := c.sessions.index[key]; r != nil && c.sessions.index[named] == nil {
			delete(c.sessions.index, key)
			r.key = named
			c.sessions.index[named] = r
		}
		key = named
	}
	s := &c.sessions.get(key, c.now).value
	s.Tap = key.tap
	s.SessionID = key.id
	s.Owner = cmp.Or(clip(e.Owner), s.Owner)
	s.Role = cmp.Or(e.Role, s.Role)
	s.BrokerID = cmp.Or(e.BrokerID, s.BrokerID)
	s.Group = cmp.Or(clip(e.Group), s.Group)
	s.Host = netaddr.Host(clip(e.Client))
	s.Server = clip(e.Server)
	s.SilenceMillis = cmp.Or(e.SilenceMillis, s.SilenceMillis)
	if e.TimeoutMillis.Known {
		s.TimeoutMillis = e.TimeoutMillis
		s.Estimated = e.Estimated
	}
	switch e.State {
	case event.StateOpened:
		s.Opened = e.Time.UTC()
		s.State = stateOpen
	case event.StateMoved:
		s.Ended = time.Time{}
		s.State = stateOpen
	case event.StateClosed, event.StateExpired:
		s.Ended = e.Time.UTC()
		s.State = string(e.State)
	case event.StateDisconnected:
		s.State = string(e.State)
	default:
		s.State = cmp.Or(s.State, stateOpen)
	}
}

// noteServer keeps an address from being listed as a broker's.
func (c *Collector) noteServer(e *event.Event) {
	if e.Server != "" {
		c.servers.get(clip(e.Server), c.now)
	}
}

var roleOrder = []event.Role{event.RoleBroker, event.RoleConsumer, event.RoleClient, ""}

func (b *builder) buildSessions() {
	for _, r := range b.sessions {
		b.Sessions = append(b.Sessions, &r.value)
	}
	slices.SortStableFunc(b.Sessions, func(x, y *Session) int {
		return cmp.Or(cmp.Compare(slices.Index(roleOrder, x.Role), slices.Index(roleOrder, y.Role)), cmp.Compare(x.BrokerID.Value, y.BrokerID.Value))
	})
}

// dropServers leaves out the sites that proved to be ZooKeeper's, such as that of a TLS handshake.
func (b *builder) dropServers() {
	servers := map[string]bool{}
	for _, r := range b.servers {
		servers[r.key] = true
	}
	b.sites = slices.DeleteFunc(b.sites, func(r row[site, siteFacts]) bool { return !r.key.id.Known && servers[r.key.address] })
}

func (s *Session) whose() string {
	return cmp.Or(s.Owner, map[event.Role]string{
		event.RoleBroker: "a broker", event.RoleConsumer: "a consumer of group " + s.Group, event.RoleClient: "a tool or other client",
	}[s.Role])
}

func (t *textWriter) sessions() textTable {
	estimates := false
	clock := func(at time.Time) string { return onlyIf(!at.IsZero(), t.clock(at)) }
	expired := func(s *Session) bool { return s.State == string(event.StateExpired) }
	table := tabulate(t, "ZOOKEEPER SESSIONS", "tap|session|whose|host|server|>timeout|>longest silence|opened|state", t.Sessions,
		func(x, y *Session) int { return trueFirst(expired(x), expired(y)) },
		func(s *Session) []string {
			estimates = estimates || s.Estimated
			timeout := onlyIf(s.Estimated, "~") + text.Duration(time.Duration(s.TimeoutMillis.Value)*time.Millisecond)
			return []string{
				onlyIf(len(t.Summary.Taps) > 1, s.Tap), s.SessionID, s.whose(), s.Host, s.Server, onlyIf(s.TimeoutMillis.Known, timeout),
				onlyIf(s.SilenceMillis.Known, text.Millis(s.SilenceMillis.Value)), clock(s.Opened), s.State + onlyIf(!s.Ended.IsZero(), " at "+clock(s.Ended)),
			}
		})
	table.footnote = onlyIf(estimates, "~ The session was opened before the capture. Its timeout is estimated from its pings, or is the one that it asked for.")
	return table
}
