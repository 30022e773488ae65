package capture

import (
	"errors"
	"fmt"
	"net"
	"net/netip"
	"strings"
)

// AnyInterface captures on every interface at once.
const AnyInterface = "any"

// Interface is something that Live can capture on.
type Interface struct {
	Name  string
	Up    bool
	Addrs []netip.Prefix
}

// Interfaces lists AnyInterface, and then the system's interfaces.
func Interfaces() ([]Interface, error) {
	system, err := net.Interfaces()
	if err != nil {
		return nil, fmt.Errorf("cannot list the network interfaces: %w", err)
	}
	all := []Interface{{Name: AnyInterface, Up: true}}
	for _, s := range system {
		iface := Interface{Name: s.Name, Up: s.Flags&net.FlagUp != 0}
		addrs, _ := s.Addrs() // it may have gone meanwhile
		for _, addr := range addrs {
			if prefix, err := netip.ParsePrefix(addr.String()); err == nil {
				iface.Addrs = append(iface.Addrs, prefix)
			}
		}
		all = append(all, iface)
	}
	return all, nil
}

// interfaceIndex returns 0 for AnyInterface.
func interfaceIndex(opts *LiveOptions) (int, error) {
	if opts.Interface == AnyInterface {
		if opts.Promiscuous {
			return 0, errors.New("promiscuous mode needs one interface: name it")
		}
		return 0, nil
	}
	iface, err := net.InterfaceByName(opts.Interface)
	if err != nil {
		all, _ := Interfaces() // only to help
		var names []string
		for _, known := range all {
			names = append(names, known.Name)
		}
		return 0, fmt.Errorf("there is no interface %q: choose one of %s", opts.Interface, strings.Join(names, ", "))
	}
	if iface.Flags&net.FlagUp == 0 {
		return 0, fmt.Errorf("interface %s is down: bring it up with ip link set %[1]s up, or choose another", opts.Interface)
	}
	return iface.Index, nil
}
