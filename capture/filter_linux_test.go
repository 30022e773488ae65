package capture

import (
	"net/netip"
	"testing"

	"golang.org/x/net/bpf"

	"kafkatap/internal/testkit/reshape"
)

func TestKernelFilter(t *testing.T) {
	ports := Options{Ports: []PortRange{{80, 80}, {9092, 9094}}}
	hosts := Options{Hosts: []netip.Prefix{netip.MustParsePrefix("10.1.0.0/17"), netip.MustParsePrefix("fd00::5/128")}}
	both := Options{Ports: ports.Ports, Hosts: hosts.Hosts}
	passes := func(opts Options, shape reshape.Shape, src, dst string) bool {
		vm, err := bpf.NewVM(ipFilter(&opts))
		if err != nil {
			t.Fatal(err)
		}
		const fileHeaders = 24 + 16
		shape.Link = reshape.Raw
		file := shape.Encode([]reshape.Packet{{Src: netip.MustParseAddrPort(src), Dst: netip.MustParseAddrPort(dst)}})
		kept, err := vm.Run(file[fileHeaders:])
		return err == nil && kept > 0
	}
	for _, test := range []struct {
		opts Options
		a, b string
		want bool
	}{
		{Options{}, "10.0.0.1:1", "10.0.0.2:2", true},
		{ports, "10.0.0.1:1", "10.0.0.2:80", true},
		{ports, "10.0.0.1:1", "10.0.0.2:9094", true},
		{ports, "10.0.0.1:9091", "10.0.0.2:9095", false},
		{ports, "[fd00::1]:1", "[fd00::2]:9092", true},
		{ports, "[fd00::1]:1", "[fd00::2]:81", false},
		{hosts, "10.1.127.9:1", "10.0.0.2:2", true},
		{hosts, "10.1.128.9:1", "10.0.0.2:2", false},
		{hosts, "[fd00::5]:1", "[fd00::2]:2", true},
		{hosts, "[fd01::5]:1", "[fd00::6]:2", false},
		{both, "10.1.0.1:1", "10.0.0.2:80", true},
		{both, "10.1.0.1:1", "10.0.0.2:81", false},
		{both, "10.2.0.1:1", "10.0.0.2:80", false},
	} {
		if passes(test.opts, reshape.Shape{}, test.a, test.b) != test.want || passes(test.opts, reshape.Shape{}, test.b, test.a) != test.want {
			t.Errorf("%s and %s: want %t", test.a, test.b, test.want)
		}
		if !passes(test.opts, reshape.Shape{FragmentSize: 8}, test.a, test.b) {
			t.Errorf("%s and %s: a fragment was dropped", test.a, test.b)
		}
		for _, tunnel := range reshape.Tunnels {
			if !passes(test.opts, reshape.Shape{Tunnels: []reshape.Tunnel{tunnel}}, test.a, test.b) {
				t.Errorf("%s was dropped", tunnel)
			}
		}
	}
}
