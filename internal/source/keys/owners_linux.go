package keys

import (
	"fmt"
	"maps"
	"net/netip"
	"slices"

	"kafkatap/decode/stream"
	"kafkatap/internal/bounded"
	"kafkatap/internal/capfile/tlskey"
	"kafkatap/internal/source/keys/gate"
	"kafkatap/internal/source/keys/process"
)

const maxDialled = 1 << 16

// forGate answers the gate's questions about a Watcher's processes.
type forGate struct{ *Watcher }

// owners is the processes' sockets at one time.
type owners struct {
	connections map[tlskey.Ends]gate.Owner
	listeners   map[netip.AddrPort]gate.Owner
	// local has the addresses that a listener on all addresses stands for.
	local   map[netip.Addr]bool
	dialled map[netip.AddrPort]bool
	// launched processes may have dialled anything, and ended, before anybody looked.
	launched bool
}

func (g forGate) Look() gate.Owners {
	g.mu.Lock()
	targets := slices.Collect(maps.Values(g.targets))
	o := &owners{launched: g.launched}
	tracer := g.tracer
	g.mu.Unlock()
	if tracer != nil {
		// A connection that is no longer found must have offered its keys by the review.
		defer tracer.Settle()
	}
	o.connections = map[tlskey.Ends]gate.Owner{}
	o.listeners = map[netip.AddrPort]gate.Owner{}
	o.local = map[netip.Addr]bool{}
	var table process.Table
	for _, t := range targets {
		// A process that has just ended has no sockets.
		if table == nil {
			table, _ = t.process.Table()
		}
		files, _ := t.process.Files()
		g.addSockets(o, gate.Owner{PID: t.process.PID, Name: t.process.Name()}, table.Among(files))
	}
	for _, socket := range table {
		o.local[socket.Local.Addr()] = true
	}
	o.dialled = g.dialled
	return o
}

func (g forGate) addSockets(o *owners, owner gate.Owner, sockets []process.Socket) {
	for _, socket := range sockets {
		switch {
		case socket.Remote.IsValid():
			o.connections[tlskey.EndsOf(socket.Local, socket.Remote)] = owner
			bounded.Put(&g.dialled, maxDialled, socket.Remote, true)
		case socket.Local.Addr().IsUnspecified():
			o.listeners[onAllAddresses(socket.Local)] = owner
		default:
			o.listeners[socket.Local] = owner
		}
	}
}

func onAllAddresses(addr netip.AddrPort) netip.AddrPort {
	return netip.AddrPortFrom(netip.IPv6Unspecified(), addr.Port())
}

func (o *owners) Of(info stream.Info) (gate.Owner, bool) {
	owner, ok := o.connections[tlskey.EndsOf(info.Addrs[0], info.Addrs[1])]
	if ok || !info.FromStart {
		return owner, ok
	}
	// It may not be accepted yet, or be closed already.
	listener := info.Addrs[stream.Listener]
	owner, ok = o.listeners[listener]
	if !ok && (o.local[listener.Addr()] || listener.Addr().IsLoopback()) {
		owner, ok = o.listeners[onAllAddresses(listener)]
	}
	return owner, ok
}

func (o *owners) MayHaveDialled(info stream.Info) bool {
	return o.launched || o.dialled[info.Addrs[stream.Listener]]
}

func (g forGate) Want(owner gate.Owner, urgent bool) bool {
	g.mu.Lock()
	t := g.targets[owner.PID]
	g.mu.Unlock()
	return t != nil && t.want(urgent)
}

func (g forGate) LeaveOut() { g.leftOut.Add(1) }

func (g forGate) Opened(keyLog []byte) {
	if g.options.Save == nil {
		return
	}
	if _, err := g.options.Save.Write(keyLog); err != nil {
		g.warn("cannot save keys: " + err.Error())
	}
}

func (g forGate) Missed(info stream.Info) {
	causes := "a cipher other than AES-GCM and ChaCha20-Poly1305, or a TLS library that is not known"
	if !info.FromStart {
		causes = "a cipher other than AES-GCM, which alone can be followed in mid-stream; a TLS library that is not known; or no use of the connection since"
	}
	// A server's port is nearly always the lower.
	port := min(info.Addrs[0].Port(), info.Addrs[1].Port())
	g.warn(fmt.Sprintf("no key of process %d (%s) opens a TLS connection on port %d. The cause is %s. %s", info.PID, info.Process, port, causes, nextStep))
}
