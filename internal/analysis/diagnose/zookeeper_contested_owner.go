package diagnose

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"kafkatap/decode/event"
	"kafkatap/internal/analysis/state"
	"kafkatap/internal/netaddr"
	"kafkatap/internal/text"
)

var _ = register[zooKeeperContestedOwner](kind{
	name: "zookeeper_contested_owner", level: event.Warn, quiet: time.Minute,
	when:   "A consumer's claim to a partition in ZooKeeper is refused 3 times, over 3 s or more, because another holds it.",
	events: []event.Kind{event.ZooKeeperExchange},
})

const (
	// In an ordinary rebalance a claim fails once, until the former owner has let go.
	contestedClaims = 3
	contestedTime   = 3 * time.Second
)

type zooKeeperContestedOwner struct{ base }

type contest struct {
	finding
	// claims are those that have not succeeded, by path.
	claims              map[string]*claim
	partitions, holders names
}

type claim struct {
	first    state.Instant
	refusals int
}

func (x *zooKeeperContestedOwner) observe(e *event.Event, _ *state.Conn) {
	const mostClaims = 1024
	if e.Group == "" || !strings.HasPrefix(e.Op, "create") || !e.Partition.Known || !strings.Contains(e.Path, "/owners/") || !e.LatencyMillis.Known {
		return
	}
	c := find[contest](&x.base, x.Cluster(e), e.Group)
	if e.Error == "" && c != nil {
		// The holder claims its own again at each rebalance, which settles nothing.
		if !slices.Contains(c.holders.list, strings.TrimPrefix(e.Owner, "consumer ")) {
			delete(c.claims, e.Path)
		}
	}
	if e.Error != "NodeExists" {
		return
	}
	c = open[contest](&x.base, e.Group, e)
	c.about = event.Subject{Group: e.Group, Topic: e.Topic}
	c.note(e)
	if c.claims == nil {
		c.claims = map[string]*claim{}
	}
	refused := cmp.Or(c.claims[e.Path], &claim{first: x.At})
	if len(c.claims) < mostClaims {
		c.claims[e.Path] = refused
	}
	refused.refusals++
	if refused.refusals >= contestedClaims && x.At-refused.first >= contestedTime {
		c.clients.add(cmp.Or(e.Owner, netaddr.Host(e.Client)))
		c.partitions.add(e.PartitionName())
		c.holders.add(strings.TrimPrefix(e.Reason, "held by "))
		c.raise()
	}
}

func (c *contest) review() {
	c.finding.review()
	c.resolved = c.resolved || len(c.claims) == 0
}

func (c *contest) describe() (msg, advice string) {
	return sentences(
			fmt.Sprintf("In the group %s, %s could not claim %s: the owner znode is still held%s", c.about.Group, c.clients, c.partitions, when(!c.holders.empty(), " by "+c.holders.String())),
			text.Counted(c.count, "claim")+" failed in "+text.Duration(c.last-c.first),
			"A consumer that runs out of attempts stops reading"),
		"If the holder is dead or paused, its znodes stay until its session expires: make rebalance.max.retries times rebalance.backoff.ms longer than zookeeper.session.timeout.ms. " +
			"If it is alive, check that all members have the same partition.assignment.strategy, and different consumer.id values."
}
