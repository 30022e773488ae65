//go:build linux

package main

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"runtime"
	"strings"

	"golang.org/x/sys/unix"
)

// The lab's clients' namespace is a router, and the capture is of its eth0:
//
//	victims     10.21.N.2   ─┐
//	                         ├─ router ── eth0 ── firewall, brokers 10.20.0.11-13
//	bystanders  10.21.N.130 ─┘
//
// N is new for each drill, so no capture holds the last one's retransmissions.

// host is the network namespace of one pair of applications.
type host struct {
	namespace string
	address   string
	router    string
	device    string // the router's end of the link
}

func (c *cluster) subnet() string { return fmt.Sprintf("10.21.%d", c.drills%256) }

// route turns segmentation offload off too, so that packets are as on a real wire.
func (c *cluster) route() error {
	return script(
		"ip netns exec "+c.ClientNamespace+" sh -c 'echo 1 >/proc/sys/net/ipv4/ip_forward'",
		"ip -n "+c.BrokerNamespace+" route add 10.21.0.0/16 via 10.20.0.101",
		"ip -n "+c.BrokerNamespace+" link set eth0 gso_max_segs 1",
	)
}

// addHost gives a host the half of the drill's subnet that starts at base.
func (c *cluster) addHost(name string, base int) (*host, error) {
	gateway := fmt.Sprintf("%s.%d", c.subnet(), base+1)
	h := &host{
		namespace: c.ClientNamespace + "-" + name,
		address:   fmt.Sprintf("%s.%d", c.subnet(), base+2),
		router:    c.ClientNamespace,
		device:    name,
	}
	inRouter := "ip -n " + h.router
	inHost := "ip -n " + h.namespace
	err := script(
		"ip netns add "+h.namespace,
		inRouter+" link add "+h.device+" type veth peer name eth0 netns "+h.namespace,
		inRouter+" addr add "+gateway+"/25 dev "+h.device,
		inRouter+" link set "+h.device+" up",
		inHost+" addr add "+h.address+"/25 dev eth0",
		inHost+" link set eth0 gso_max_segs 1 up",
		inHost+" link set lo up",
		// With no default route, Java's look-up of a broker's name fails at once.
		inHost+" route add 10.20.0.0/24 via "+gateway,
	)
	if err != nil {
		return nil, errors.Join(err, h.remove())
	}
	return h, nil
}

func (h *host) remove() error {
	return errors.Join(script("ip -n "+h.router+" link del "+h.device), script("ip netns del "+h.namespace))
}

// ports returns the local ports of the host's connections.
func (h *host) ports() ([]string, error) {
	out, err := output(inNamespace(h.namespace, "ss", "-Htn", "state", "established"))
	if err != nil {
		return nil, err
	}
	var ports []string
	for line := range strings.Lines(string(out)) {
		// The queues come first. Java's address is written as [::ffff:10.21.1.2].
		_, port, err := net.SplitHostPort(strings.Fields(line)[2])
		if err != nil {
			return nil, err
		}
		ports = append(ports, port)
	}
	return ports, nil
}

// drop silently discards, on the brokers' side of the capture, the packets
// that match any of the nftables expressions.
func (c *cluster) drop(matches ...string) error {
	return c.filter(strings.Join(matches, " drop\n") + " drop")
}

// filter applies nftables rules to what arrives at the brokers, and to what leaves them.
func (c *cluster) filter(rules string) error {
	rules += "\n"
	cmd := inNamespace(c.BrokerNamespace, "nft", "-f", "-")
	cmd.Stdin = strings.NewReader("table ip drill {\n" +
		"chain arriving { type filter hook input priority 0\n" + rules + "}\n" +
		"chain leaving { type filter hook output priority 0\n" + rules + "}\n}\n")
	_, err := output(cmd)
	return err
}

func (c *cluster) stopDropping() error {
	_, err := output(inNamespace(c.BrokerNamespace, "nft", "flush", "ruleset"))
	return err
}

func script(lines ...string) error {
	_, err := output(exec.Command("sh", "-ec", strings.Join(lines, "\n")))
	return err
}

// dialerIn dials from another network namespace. A socket stays in the
// namespace where it was made, so the thread need only visit.
func dialerIn(namespace string) func(context.Context, string, string) (net.Conn, error) {
	return func(ctx context.Context, network, address string) (net.Conn, error) {
		runtime.LockOSThread()
		defer runtime.UnlockOSThread()
		home, err := os.Open("/proc/thread-self/ns/net")
		if err != nil {
			return nil, err
		}
		defer home.Close()
		away, err := os.Open("/run/netns/" + namespace)
		if err != nil {
			return nil, err
		}
		defer away.Close()
		if err := unix.Setns(int(away.Fd()), unix.CLONE_NEWNET); err != nil {
			return nil, err
		}
		conn, err := new(net.Dialer).DialContext(ctx, network, address)
		return conn, errors.Join(err, unix.Setns(int(home.Fd()), unix.CLONE_NEWNET))
	}
}
