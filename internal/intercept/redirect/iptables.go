package redirect

import (
	"fmt"
	"slices"
	"strings"
)

var (
	iptablesPrograms = []string{"iptables", "ip6tables"}
	// chains pairs each built-in chain with ours.
	chains = [][2]string{{"OUTPUT", name + "-out"}, {"PREROUTING", name + "-in"}}
)

func natStep(program, format string, args ...any) Step {
	return Step{Command: slices.Concat([]string{program, "-w", "-t", "nat"}, strings.Fields(fmt.Sprintf(format, args...)))}
}

func iptablesRemoval() (steps []Step) {
	for _, program := range iptablesPrograms {
		for _, chain := range chains {
			steps = append(steps,
				natStep(program, "-D %s -p tcp -j %s", chain[0], chain[1]),
				natStep(program, "-F %s", chain[1]),
				natStep(program, "-X %s", chain[1]))
		}
	}
	for i := range steps {
		steps[i].MayFail = true
	}
	// Those cannot tell a missing chain from a missing privilege, but this can.
	return append([]Step{natStep(iptablesPrograms[0], "-S OUTPUT")}, steps...)
}

func (r *Rules) iptables(ipv6 bool) (steps []Step) {
	program := iptablesPrograms[0]
	if ipv6 {
		program = iptablesPrograms[1]
	}
	add := func(format string, args ...any) { steps = append(steps, natStep(program, format, args...)) }
	networks := r.destinations(ipv6)
	for i, chain := range chains {
		outbound := i == 0
		own := chain[1]
		if len(networks) == 0 || !outbound && !r.Inbound {
			continue
		}
		add("-N %s", own)
		if outbound && r.Mark != 0 {
			add("-A %s -m mark --mark %#x -j RETURN", own, r.Mark)
		}
		for _, uid := range r.UIDs {
			if outbound {
				add("-A %s -m owner --uid-owner %d -j RETURN", own, uid)
			}
		}
		for _, ports := range r.Ports {
			for _, network := range networks {
				if network != "" {
					network = "-d " + network
				}
				add("-A %s %s -p tcp --dport %s -j REDIRECT --to-ports %d", own, network, portText(ports, ":"), r.To)
			}
		}
		// The jump comes last, so that no connection meets half a chain.
		add("-I %s -p tcp -j %s", chain[0], own)
	}
	return steps
}
