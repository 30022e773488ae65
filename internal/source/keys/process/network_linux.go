package process

import (
	"fmt"
	"net"
	"net/netip"
	"os"
	"strconv"
	"strings"

	"github.com/prometheus/procfs"
)

// Socket is a TCP socket. One that listens has no Remote.
type Socket struct{ Local, Remote netip.AddrPort }

// Table is the TCP sockets of a network namespace, by inode.
type Table map[uint64]Socket

// Network names the process's network namespace.
func (p *Process) Network() (string, error) {
	name, err := os.Readlink(p.Path("ns/net"))
	return name, Explain(err)
}

// Table reads the sockets of the process's network namespace.
func (p *Process) Table() (Table, error) {
	view, err := procfs.NewFS(p.Path(""))
	if err != nil {
		return nil, err
	}
	rows, err := view.NetTCP() //nolint:staticcheck // netlink, its successor, would have to enter the namespace
	if err != nil {
		return nil, fmt.Errorf("cannot read its TCP sockets: %w", err)
	}
	// IPv6 may be switched off.
	rows6, _ := view.NetTCP6() //nolint:staticcheck // as above
	table := Table{}
	for _, row := range append(rows, rows6...) {
		socket := Socket{Local: addrPort(row.LocalAddr, row.LocalPort)}
		if row.RemPort != 0 {
			socket.Remote = addrPort(row.RemAddr, row.RemPort)
		}
		table[row.Inode] = socket
	}
	return table, nil
}

func addrPort(ip net.IP, port uint64) netip.AddrPort {
	addr, _ := netip.AddrFromSlice(ip)
	return netip.AddrPortFrom(addr.Unmap(), uint16(port))
}

// Files returns what the process's descriptors stand for.
func (p *Process) Files() ([]string, error) {
	targets, err := p.FileDescriptorTargets()
	return targets, Explain(err)
}

// Among returns the sockets that are among a process's Files.
func (t Table) Among(files []string) (sockets []Socket) {
	for _, file := range files {
		digits, isSocket := strings.CutPrefix(file, "socket:[")
		inode, _ := strconv.ParseUint(strings.TrimSuffix(digits, "]"), 10, 64)
		if socket, isTCP := t[inode]; isSocket && isTCP {
			sockets = append(sockets, socket)
		}
	}
	return sockets
}
