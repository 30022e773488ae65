// Package lab starts real Apache Kafka clusters for the tests behind the build
// tag integration. Nothing here skips: a cluster that cannot start is an error
// that names the cause.
package lab

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
)

// Port names one of a broker's listeners. All but Plaintext need Options.Secure.
type Port int

// The listeners. Those with SASL take PLAIN, both SCRAMs and OAUTHBEARER.
const (
	Plaintext    Port = 9092
	SASL         Port = 9094
	TLS          Port = 9095
	Unresolvable Port = 9096 // plaintext; broker N advertises kafka-N.invalid
	SASLTLS      Port = 9097
	MutualTLS    Port = 9098
	Reauth       Port = 9099 // SASL over TLS; a session must be renewed within 3 s
)

// A user that PLAIN and both SCRAMs accept.
const (
	User     = "alice"
	Password = "alice-test-password"
)

// Options describes a cluster. The zero value is three plaintext Kafka 4.4 brokers on loopback.
type Options struct {
	Version    string   // 4.4.0, 3.9.1 or 2.8.2
	Brokers    int      // 1 to 3; one starts in a fraction of the time
	Secure     bool     // open every Port, and start a token server
	Properties []string // more broker properties, as key=value; {N} stands for the broker's id, and {HOST} for its address
	RequestLog bool     // broker N writes its decoding of each exchange to Path("N/requests.log")
	Namespaces bool     // run at 10.20.0.11-13 in a network namespace; needs root
}

// Cluster is a running cluster, whose brokers have the ids 1 to Options.Brokers.
type Cluster struct {
	// Tokens issues what the OAUTHBEARER listeners accept. It is set by
	// Options.Secure, and listens in the test's own network namespace.
	Tokens *TokenServer
	// BrokerNamespace and ClientNamespace are set by Options.Namespaces. Their
	// eth0 devices are joined, and the clients' address is 10.20.0.101.
	BrokerNamespace, ClientNamespace string

	opts    Options
	dir     string
	prefix  string       // broker N's address is prefix+N
	claim   net.Listener // keeps other clusters off a loopback prefix
	janitor *exec.Cmd
	leash   io.Closer // the janitor's stdin
}

// Main runs a package's tests against one cluster, and exits:
//
//	var cluster *lab.Cluster
//	func TestMain(m *testing.M) { lab.Main(m, lab.Options{}, &cluster) }
func Main(m *testing.M, opts Options, cluster **Cluster) {
	c, err := Start(opts)
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
	*cluster = c
	code := m.Run()
	if err := c.Close(); err != nil {
		fmt.Fprintln(os.Stderr, err)
		code = 1
	}
	os.Exit(code)
}

// New starts a cluster that lasts as long as one test.
func New(t testing.TB, opts Options) *Cluster {
	t.Helper()
	c, err := Start(opts)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if err := c.Close(); err != nil {
			t.Error(err)
		}
	})
	return c
}

// Start returns once every broker serves.
func Start(opts Options) (*Cluster, error) {
	opts.Version = cmp.Or(opts.Version, "4.4.0")
	opts.Brokers = cmp.Or(opts.Brokers, 3)
	dir, err := os.MkdirTemp("", "kafka-lab-")
	if err != nil {
		return nil, err
	}
	c := &Cluster{opts: opts, dir: dir}
	if err := c.up(); err != nil {
		return nil, errors.Join(fmt.Errorf("cannot start Kafka %s: %w", opts.Version, err), c.Close())
	}
	return c, nil
}

func (c *Cluster) up() (err error) {
	if err := os.WriteFile(c.Path("kafka-lab"), script, 0o600); err != nil {
		return err
	}
	if err := c.startJanitor(); err != nil {
		return err
	}
	if c.opts.Namespaces {
		err = c.link()
	} else {
		err = c.claimLoopback()
	}
	if err != nil {
		return err
	}
	if c.opts.Secure {
		if c.Tokens, err = NewTokenServer(); err != nil {
			return err
		}
		if err := os.WriteFile(c.Path("jwks.json"), c.Tokens.keySet(), 0o600); err != nil {
			return err
		}
	}
	return c.control("up", c.dir)
}

func (c *Cluster) link() error {
	name := filepath.Base(c.dir)
	if err := c.control("link", name); err != nil {
		return err
	}
	c.prefix = "10.20.0.1"
	c.BrokerNamespace = name + "-brokers"
	c.ClientNamespace = name + "-clients"
	return nil
}

func (c *Cluster) claimLoopback() (err error) {
	for range 20 {
		c.prefix = fmt.Sprintf("127.%d.%d.1", 100+rand.IntN(150), rand.IntN(256))
		if c.claim, err = net.Listen("tcp", c.prefix+"0:9090"); err == nil {
			return nil
		}
	}
	return fmt.Errorf("no loopback address is free (the lab needs Linux, where all of 127/8 is local): %w", err)
}

// Close kills the brokers and removes their files and namespaces.
func (c *Cluster) Close() error {
	if c.Tokens != nil {
		c.Tokens.Close()
	}
	var err error
	if c.janitor != nil {
		err = errors.Join(c.leash.Close(), c.janitor.Wait())
	}
	if c.claim != nil {
		err = errors.Join(err, c.claim.Close())
	}
	return errors.Join(err, os.RemoveAll(c.dir))
}

// Host is a broker's IP address.
func (c *Cluster) Host(id int) string { return c.prefix + strconv.Itoa(id) }

// Addr is the host:port of one listener of one broker.
func (c *Cluster) Addr(id int, port Port) string {
	return net.JoinHostPort(c.Host(id), strconv.Itoa(int(port)))
}

// Addrs is Addr for every broker.
func (c *Cluster) Addrs(port Port) []string {
	addrs := make([]string, c.opts.Brokers)
	for i := range addrs {
		addrs[i] = c.Addr(i+1, port)
	}
	return addrs
}

// Bootstrap is Addrs, joined by commas.
func (c *Cluster) Bootstrap(port Port) string { return strings.Join(c.Addrs(port), ",") }

// Path locates one of the cluster's files: ca.pem; client.pem and client.key,
// for MutualTLS; server.pem and server.key, valid for the brokers, localhost
// and 127.0.0.1; or broker N's N/server.log and N/server.properties.
func (c *Cluster) Path(name string) string { return filepath.Join(c.dir, name) }

// StopBroker shuts a broker down in good order, and waits until it has gone.
func (c *Cluster) StopBroker(id int) error { return c.control("stop", c.dir, strconv.Itoa(id), "TERM") }

// KillBroker ends a broker as a crash would.
func (c *Cluster) KillBroker(id int) error { return c.control("stop", c.dir, strconv.Itoa(id), "KILL") }

// StartBroker starts a stopped or killed broker, and waits until it serves.
func (c *Cluster) StartBroker(id int) error { return c.control("start", c.dir, strconv.Itoa(id)) }

// Command prepares any program to run where the cluster's clients live.
func (c *Cluster) Command(ctx context.Context, name string, args ...string) *exec.Cmd {
	return c.command(ctx, c.ClientNamespace, append([]string{name}, args...))
}

// Tool prepares one of Kafka's own tools, named by its class below
// org.apache.kafka.tools: TopicCommand, ConsoleProducer, consumer.ConsoleConsumer,
// consumer.group.ConsumerGroupCommand, BrokerApiVersionsCommand. A full class
// name or the path of a .java file works too.
func (c *Cluster) Tool(ctx context.Context, class string, args ...string) *exec.Cmd {
	return c.Command(ctx, "bash", append([]string{c.Path("kafka-lab"), "tool", class}, args...)...)
}

// RunTool runs Tool to its end and returns its stdout. An error holds its stderr.
func (c *Cluster) RunTool(ctx context.Context, class string, args ...string) (string, error) {
	return output(class, c.Tool(ctx, class, args...))
}
