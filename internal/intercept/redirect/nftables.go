package redirect

import (
	"fmt"
	"strings"
)

// Declaring the table first makes deleting it succeed when it did not exist.
const nftClear = "table inet " + name + "\ndelete table inet " + name + "\n"

func nftStep(script string) Step { return Step{Command: []string{"nft", "-f", "-"}, Input: script} }

// nftables replaces the table in one transaction.
func (r *Rules) nftables() Step {
	var b strings.Builder
	line := func(depth int, format string, args ...any) {
		fmt.Fprintf(&b, strings.Repeat("  ", depth)+format+"\n", args...)
	}
	redirects := func() {
		for _, ports := range r.Ports {
			matches := []string{""}
			if len(r.Networks) > 0 {
				matches = nil
				for _, network := range r.destinations(false) {
					matches = append(matches, "ip daddr "+network+" ")
				}
				for _, network := range r.destinations(true) {
					matches = append(matches, "ip6 daddr "+network+" ")
				}
			}
			for _, match := range matches {
				line(2, "%stcp dport %s redirect to :%d", match, portText(ports, "-"), r.To)
			}
		}
	}
	line(0, "%stable inet %s {", nftClear, name)
	line(1, "chain outbound {")
	line(2, "type nat hook output priority -100; policy accept;")
	if r.Mark != 0 {
		line(2, "meta mark %#x return", r.Mark)
	}
	for _, uid := range r.UIDs {
		line(2, "meta skuid %d return", uid)
	}
	redirects()
	line(1, "}")
	if r.Inbound {
		line(1, "chain inbound {")
		line(2, "type nat hook prerouting priority -100; policy accept;")
		redirects()
		line(1, "}")
	}
	line(0, "}")
	return nftStep(b.String())
}
