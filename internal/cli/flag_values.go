package cli

import (
	"errors"
	"fmt"
	"math"
	"net/netip"
	"slices"
	"strconv"
	"strings"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"kafkatap/capture"
)

// choice is a flag that takes one of a few words.
type choice struct {
	value   *string
	options []string
}

func addChoice(cmd *cobra.Command, value *string, name, short, usage string, options ...string) {
	cmd.Flags().VarP(choice{value, options}, name, short, usage)
	cobra.CheckErr(cmd.RegisterFlagCompletionFunc(name, cobra.FixedCompletions(options, cobra.ShellCompDirectiveNoFileComp)))
}

func (c choice) String() string { return *c.value }
func (c choice) Type() string   { return strings.Join(c.options, "|") }

func (c choice) Set(text string) error {
	if !slices.Contains(c.options, text) {
		return errors.New("use one of " + strings.Join(c.options, ", "))
	}
	*c.value = text
	return nil
}

// byteSize is a flag such as 100MiB.
type byteSize int

func (s *byteSize) String() string { return strings.ReplaceAll(humanize.IBytes(uint64(*s)), " ", "") }
func (*byteSize) Type() string     { return "size" }

func (s *byteSize) Set(text string) error {
	size, err := humanize.ParseBytes(text)
	if err != nil || size == 0 || size > math.MaxInt {
		return errors.New("use a size such as 64MiB")
	}
	*s = byteSize(size)
	return nil
}

// limit is a flag that counts, from 1.
type limit int

func (l *limit) String() string { return strconv.Itoa(int(*l)) }
func (*limit) Type() string     { return "count" }

func (l *limit) Set(text string) error {
	n, err := strconv.Atoi(text)
	if err != nil || n < 1 {
		return errors.New("use a whole number above 0")
	}
	*l = limit(n)
	return nil
}

// portList is a flag such as 9092,19092-19095.
type portList []capture.PortRange

func (p *portList) String() string {
	var ranges []string
	for _, r := range *p {
		ranges = append(ranges, strings.TrimSuffix(fmt.Sprintf("%d-%d", r.First, r.Last), fmt.Sprintf("-%d", r.First)))
	}
	return strings.Join(ranges, ",")
}

func (*portList) Type() string { return "ports" }

func (p *portList) Set(text string) error {
	for part := range strings.SplitSeq(text, ",") {
		from, to, isRange := strings.Cut(strings.TrimSpace(part), "-")
		if !isRange {
			to = from
		}
		first, err1 := strconv.ParseUint(from, 10, 16)
		last, err2 := strconv.ParseUint(to, 10, 16)
		if err1 != nil || err2 != nil || first == 0 || first > last {
			return fmt.Errorf("%q is not a port or a range such as 9092-9095", part)
		}
		*p = append(*p, capture.PortRange{First: uint16(first), Last: uint16(last)})
	}
	return nil
}

// hostList is a flag such as 10.0.0.5,10.1.0.0/16.
type hostList []netip.Prefix

func (h *hostList) String() string {
	var networks []string
	for _, network := range *h {
		networks = append(networks, network.String())
	}
	return strings.Join(networks, ",")
}

func (*hostList) Type() string { return "ips" }

func (h *hostList) Set(text string) error {
	for part := range strings.SplitSeq(text, ",") {
		network, err := netip.ParsePrefix(strings.TrimSpace(part))
		if addr, addrErr := netip.ParseAddr(strings.TrimSpace(part)); addrErr == nil {
			network, err = addr.Prefix(addr.BitLen())
		}
		if err != nil {
			return fmt.Errorf("%q is not an IP address or a network such as 10.1.0.0/16", part)
		}
		*h = append(*h, network.Masked())
	}
	return nil
}
