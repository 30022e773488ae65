package proxy

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"
	"go.uber.org/zap"

	"kafkatap/internal/netaddr"
)

// Config describes a proxy. Either Bootstrap or Transparent must be set; the
// rest is optional.
type Config struct {
	// Listen is where clients connect first. The default is 127.0.0.1:19092.
	// Broker N is served at that port + 1 + N.
	Listen string
	// ListenRange holds the first and last port for brokers whose own port
	// cannot be had. Without it they get any free port.
	ListenRange [2]int
	// ListenRangeOnly serves every broker within ListenRange. When that is used
	// up, a client that is told of one more broker loses its connection.
	ListenRangeOnly bool
	// Advertise is the host that clients are told. The default is the one that
	// each client connected to, which it can evidently reach.
	Advertise string

	// Bootstrap lists brokers as host:port. They are tried in turn.
	Bootstrap []string
	// Brokers pins broker ids to a host:port. Their ports open at once, and
	// what the cluster advertises for them is ignored.
	Brokers map[int32]string
	// DialMap replaces an advertised host:port, or a bare host, when dialling.
	DialMap map[string]string
	// NoRewrite changes no byte, for brokers that already advertise the proxy.
	NoRewrite bool

	// Transparent forwards redirected connections, unchanged, to where they
	// were going. It needs Linux.
	Transparent bool
	// Mark is put on connections to brokers, so that firewall rules can exempt
	// them. Zero sets none.
	Mark uint32

	// ClientTLS, when set, makes the proxy serve TLS.
	ClientTLS *tls.Config
	// BrokerTLS, when set, makes the proxy speak TLS to brokers. Without a
	// ServerName it verifies each broker's advertised host.
	BrokerTLS *tls.Config
	// ExplainTLS may put a failed handshake with a broker into better words.
	ExplainTLS func(error) error

	// DialTimeout bounds each of connecting, a TLS handshake and the hooks. The
	// default is 5s: less than clients wait, so that the proxy names the cause.
	DialTimeout time.Duration
	// KeepAlive is the period of TCP keepalives. The default is none, because
	// they would hide the idle drops that clients suffer without a proxy.
	KeepAlive time.Duration
	// Grace is how long requests under way may take once Serve's context has
	// ended. Zero closes at once.
	Grace time.Duration

	// Hooks run in order on each new connection to a broker.
	Hooks []Hook
	// Sink sees what clients sent and what brokers answered, before rewriting.
	// It is called on the forwarding path, so it must not block.
	Sink Sink
	// Log takes the proxy's own messages. If it blocks, they are dropped.
	Log *zap.Logger
}

// A Hook stands between the proxy and a broker. It returns link.Conn, or a
// connection that wraps it: requests are written to that after they were
// observed, and responses are read from it before. ctx covers only the call.
// A connection that holds bytes back may have a method Flush() error, which is
// called after its last Write if the client closes in order.
type Hook func(ctx context.Context, link *Link) (net.Conn, error)

// Link is a new connection to a broker, before any client's byte.
type Link struct {
	Conn net.Conn
	// BrokerID is -1 when it is not known, as for a bootstrap address.
	BrokerID int32
	// Target is the broker's advertised host:port.
	Target string
	// Probe is true when the proxy connected for itself, not for a client.
	Probe bool
	// Ask makes one exchange, at the version set in the request. All but
	// ApiVersions are observed. It is valid until the hook returns.
	Ask func(kmsg.Request) (kmsg.Response, error)
	// Note tells the observer of this connection something, at any time.
	Note func(Note)
	// Warn logs a problem with this connection, at any time.
	Warn func(error)
}

const (
	defaultListen      = "127.0.0.1:19092"
	defaultDialTimeout = 5 * time.Second
	maxPort            = 65535
	maxHostLen         = 255
	unknownBroker      = -1
)

// Validate reports what Listen would refuse without trying it.
func (c *Config) Validate() error {
	if c.Transparent {
		if len(c.Bootstrap) > 0 || len(c.Brokers) > 0 || c.ClientTLS != nil || c.BrokerTLS != nil ||
			c.Advertise != "" || c.ListenRange != [2]int{} || len(c.DialMap) > 0 {
			return errors.New("a transparent proxy takes each destination from its connection and changes no byte: leave out the cluster's addresses and TLS")
		}
	} else if len(c.Bootstrap) == 0 {
		return errors.New("no cluster to forward to: set Config.Bootstrap, or Config.Transparent")
	}
	for _, address := range c.Bootstrap {
		if !netaddr.Valid(address) {
			return fmt.Errorf("bootstrap server %q is not HOST:PORT", address)
		}
	}
	for id, address := range c.Brokers {
		if id < 0 || !netaddr.Valid(address) {
			return fmt.Errorf("broker %d=%q is not ID=HOST:PORT", id, address)
		}
	}
	if _, _, err := net.SplitHostPort(c.Listen); c.Listen != "" && err != nil {
		return fmt.Errorf("listen address %q is not HOST:PORT or :PORT", c.Listen)
	}
	if r := c.ListenRange; r != [2]int{} && (r[0] < 1 || r[0] > r[1] || r[1] > maxPort) {
		return fmt.Errorf("listen range %d-%d is not a rising range of ports", r[0], r[1])
	}
	if c.ListenRangeOnly && c.ListenRange == [2]int{} {
		return errors.New("no ports to keep within: Config.ListenRangeOnly needs Config.ListenRange")
	}
	if _, _, err := net.SplitHostPort(c.Advertise); err == nil || len(c.Advertise) > maxHostLen {
		return fmt.Errorf("advertised host %q is not a bare host: ports follow from the listen address", c.Advertise)
	}
	if c.DialTimeout < 0 || c.KeepAlive < 0 || c.Grace < 0 {
		return errors.New("the dial timeout, keepalive and grace period cannot be negative")
	}
	return nil
}

func (c *Config) rewrites() bool { return !c.NoRewrite && !c.Transparent }
