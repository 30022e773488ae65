package diagnose

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"kafkatap/decode/event"
	"kafkatap/internal/analysis/state"
	"kafkatap/internal/bounded"
	"kafkatap/internal/netaddr"
	"kafkatap/internal/text"
)

// One session is a finding: under KRaft there is no ZooKeeper to open it with.
var _ = register[zooKeeperClient](kind{
	name: "zookeeper_client", level: event.Info, quiet: time.Hour,
	when:   "A client that is not a broker uses Kafka's znodes.",
	events: []event.Kind{event.ZooKeeperSession, event.Admin},
})

type zooKeeperClient struct {
	base
	// counted holds the sessions that are in a finding, by their connection.
	counted map[uint64]bool
}

// directUser is a group of consumers, or else the tools on one host.
type directUser struct {
	finding
	actions []string
}

func (x *zooKeeperClient) observe(e *event.Event, _ *state.Conn) {
	const maxCounted = 1 << 16
	host := netaddr.Host(e.Client)
	switch {
	case e.Source != event.SourceZooKeeper:
	case e.Kind == event.Admin && e.Owner == "":
		// Whether it is a tool's shows only later.
		u := open[directUser](&x.base, host, e)
		u.actions = appendNew(u.actions, strings.ReplaceAll(string(e.ActionName), "_", " "))
	case (e.Role == event.RoleConsumer || e.Role == event.RoleClient) && !x.counted[e.Conn]:
		bounded.Put(&x.counted, maxCounted, e.Conn, true)
		u := open[directUser](&x.base, cmp.Or(when(e.Group != "", "group "+e.Group), host), e)
		u.about = event.Subject{Group: e.Group}
		u.origin = event.Origin{Client: e.Client}
		u.clients.add(host)
		if e.State != event.StateMoved || u.count == 0 {
			u.note(e)
		}
		u.raise()
	}
}

func (u *directUser) describe() (msg, advice string) {
	const blocks = "That will not work under KRaft, so it blocks the move away from ZooKeeper"
	sessions := text.Counted(u.count, "session")
	if u.about.Group != "" {
		return sentences(fmt.Sprintf("Consumers of the group %s, at %s, keep their state in ZooKeeper (%s)", u.about.Group, u.clients, sessions), blocks),
			"Move them to a consumer that is given bootstrap.servers. To keep their offsets, first run the old one with offsets.storage=kafka and dual.commit.enabled=true."
	}
	return sentences(fmt.Sprintf("A client at %s, which is not a broker, uses Kafka's znodes directly (%s)%s", u.clients, sessions, when(u.actions != nil, ", to "+enumerate(u.actions...))), blocks),
		"Give Kafka's tools --bootstrap-server in place of --zookeeper. Change scripts and monitors to use the Admin API."
}
