// Package redirect makes the firewall rules that send Kafka connections to a
// transparent proxy.
package redirect

import (
	"errors"
	"fmt"
	"net/netip"
	"strconv"
)

// DefaultMark is what a transparent proxy puts on its own connections: "kt".
const DefaultMark = 0x6b74

// name is the nftables table, and the stem of the iptables chains. Nothing
// outside them is changed, but for the jumps to those chains.
const name = "kafkatap"

// Rules says which connections go to the proxy.
type Rules struct {
	// Ports are the brokers' ports, each as its first and last.
	Ports [][2]uint16
	// Networks limits the destinations. Empty means any.
	Networks []netip.Prefix
	// To is the proxy's port.
	To uint16
	// Connections with this mark, or from these users, are the proxy's own.
	Mark uint32
	UIDs []uint32
	// Inbound redirects the connections that arrive from other hosts too.
	Inbound bool
}

// Validate refuses rules that would redirect nothing, or loop.
func (r *Rules) Validate() error {
	switch {
	case len(r.Ports) == 0 || r.To == 0:
		return errors.New("the brokers' ports and the proxy's port are needed: give --port and --to")
	case r.Mark == 0 && len(r.UIDs) == 0:
		return errors.New("nothing exempts the proxy's own connections, so they would loop: give --mark or --exempt-uid")
	}
	return nil
}

func portText(ports [2]uint16, dash string) string {
	if ports[0] == ports[1] {
		return strconv.Itoa(int(ports[0]))
	}
	return fmt.Sprintf("%d%s%d", ports[0], dash, ports[1])
}

// destinations returns the networks of one family, or "" for any.
func (r *Rules) destinations(ipv6 bool) (all []string) {
	if len(r.Networks) == 0 {
		return []string{""}
	}
	for _, network := range r.Networks {
		if network.Addr().Is6() == ipv6 {
			all = append(all, network.Masked().String())
		}
	}
	return all
}
