package capture

import (
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"os"
	"sync/atomic"
	"time"
	"unsafe"

	"golang.org/x/net/bpf"
	"golang.org/x/sys/unix"
)

// blockSize also bounds a packet. Offload makes them up to 64 KiB, and BIG TCP
// usually 185,000 bytes.
const blockSize = 512 << 10

// ring is a TPACKET_V3 receive ring. gopacket's afpacket needs cgo, and
// pcapgo's handle makes a system call for each packet, which cannot keep up.
type ring struct {
	fd, index int
	name      string
	memory    []byte
	// at is the offset of the next block.
	at int
}

func openRing(opts *LiveOptions) (*ring, error) {
	index, err := interfaceIndex(opts)
	if err != nil {
		return nil, err
	}
	// A datagram socket strips the link header, so every kind of interface
	// looks alike. With protocol 0 nothing arrives before the filter is set.
	fd, err := unix.Socket(unix.AF_PACKET, unix.SOCK_DGRAM|unix.SOCK_CLOEXEC, 0)
	if errors.Is(err, os.ErrPermission) {
		program, _ := os.Executable()
		return nil, fmt.Errorf("capturing needs the capability CAP_NET_RAW: run as root, grant it with sudo setcap cap_net_raw+ep %s, "+
			"or add NET_RAW to the container", cmp.Or(program, "kafkatap"))
	} else if err != nil {
		return nil, fmt.Errorf("cannot open a packet socket: %w: capture elsewhere with tcpdump -w, and read the file", err)
	}
	r := &ring{fd: fd, index: index, name: opts.Interface}
	if err := r.start(opts); err != nil {
		r.close()
		return nil, fmt.Errorf("cannot capture on %s: %w: try tcpdump -U -w - | kafkatap read -", r.name, err)
	}
	return r, nil
}

func (r *ring) start(opts *LiveOptions) (err error) {
	if err := r.setFilter(append(linkFilter(), ipFilter(&opts.Options)...)); err != nil {
		return err
	}
	if err := unix.SetsockoptInt(r.fd, unix.SOL_PACKET, unix.PACKET_VERSION, unix.TPACKET_V3); err != nil {
		return fmt.Errorf("asking for TPACKET_V3: %w", err)
	}
	blocks := min(max(cmp.Or(opts.BufferBytes, DefaultBufferBytes)/blockSize, 2), 2048)
	if err := unix.SetsockoptTpacketReq3(r.fd, unix.SOL_PACKET, unix.PACKET_RX_RING, &unix.TpacketReq3{
		Block_size: blockSize, Block_nr: uint32(blocks), Frame_size: blockSize, Frame_nr: uint32(blocks),
		Retire_blk_tov: uint32(handOver.Milliseconds()),
	}); err != nil {
		return fmt.Errorf("making a ring of %d MiB: %w", blocks*blockSize>>20, err)
	}
	if r.memory, err = unix.Mmap(r.fd, 0, blocks*blockSize, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_SHARED); err != nil {
		return fmt.Errorf("mapping the ring: %w", err)
	}
	if opts.Promiscuous {
		membership := unix.PacketMreq{Ifindex: int32(r.index), Type: unix.PACKET_MR_PROMISC}
		if err := unix.SetsockoptPacketMreq(r.fd, unix.SOL_PACKET, unix.PACKET_ADD_MEMBERSHIP, &membership); err != nil {
			return fmt.Errorf("entering promiscuous mode: %w", err)
		}
	}
	everyProtocol := binary.NativeEndian.Uint16([]byte{0, unix.ETH_P_ALL})
	return unix.Bind(r.fd, &unix.SockaddrLinklayer{Protocol: everyProtocol, Ifindex: r.index})
}

// linkFilter drops the second copy that loopback shows of each packet, and
// leaves only IP for the filter that follows.
func linkFilter() []bpf.Instruction {
	var p program
	p.add(
		bpf.LoadExtension{Num: bpf.ExtLinkLayerType},
		bpf.JumpIf{Cond: bpf.JumpEqual, Val: unix.ARPHRD_LOOPBACK, SkipFalse: 3},
		bpf.LoadExtension{Num: bpf.ExtType},
	)
	p.when(bpf.JumpEqual, unix.PACKET_OUTGOING, drop)
	p.add(bpf.LoadExtension{Num: bpf.ExtProto})
	for _, wrapped := range []layer{layerVLAN, layerQinQ, layerOldQinQ, layerMPLS} {
		p.when(bpf.JumpEqual, uint32(wrapped), accept)
	}
	p.add(bpf.JumpIf{Cond: bpf.JumpEqual, Val: uint32(layerIPv4), SkipTrue: 2})
	p.when(bpf.JumpNotEqual, uint32(layerIPv6), drop)
	return p
}

func (r *ring) setFilter(instructions []bpf.Instruction) error {
	assembled, err := bpf.Assemble(instructions)
	if err != nil {
		return fmt.Errorf("building the filter: %w", err)
	}
	filter := make([]unix.SockFilter, len(assembled))
	for i, raw := range assembled {
		filter[i] = unix.SockFilter{Code: raw.Op, Jt: raw.Jt, Jf: raw.Jf, K: raw.K}
	}
	err = unix.SetsockoptSockFprog(r.fd, unix.SOL_SOCKET, unix.SO_ATTACH_FILTER, &unix.SockFprog{Len: uint16(len(filter)), Filter: &filter[0]})
	if err != nil {
		return fmt.Errorf("setting the filter: %w", err)
	}
	return nil
}

// read puts each packet of the next block in p and calls each. It reports
// whether the kernel had handed that block over.
func (r *ring) read(p *packet, each func()) bool {
	const descriptorSize, sllSize = 8, 16
	block := r.memory[r.at : r.at+blockSize]
	header := (*unix.TpacketHdrV1)(unsafe.Pointer(&block[descriptorSize]))
	if atomic.LoadUint32(&header.Block_status)&unix.TP_STATUS_USER == 0 {
		return false
	}
	at := header.Offset_to_first_pkt
	for range header.Num_pkts {
		frame := (*unix.Tpacket3Hdr)(unsafe.Pointer(&block[at]))
		link := (*unix.RawSockaddrLinklayer)(unsafe.Pointer(&block[at+unix.SizeofTpacket3Hdr]))
		// The kernel leaves room before the packet for a cooked header.
		start := at + uint32(frame.Net)
		p.data = block[start-sllSize : start+frame.Snaplen]
		binary.BigEndian.PutUint16(p.data, uint16(link.Pkttype))
		binary.BigEndian.PutUint16(p.data[2:], link.Hatype)
		binary.BigEndian.PutUint16(p.data[4:], uint16(link.Halen))
		clear(p.data[6:14])
		copy(p.data[6:14], link.Addr[:min(link.Halen, 8)])
		binary.NativeEndian.PutUint16(p.data[14:], link.Protocol)
		p.length = int(frame.Len) + sllSize
		p.link = linkSLL
		p.time = int64(frame.Sec)*1e9 + int64(frame.Nsec)
		p.number++
		each()
		at += frame.Next_offset
	}
	atomic.StoreUint32(&header.Block_status, unix.TP_STATUS_KERNEL)
	r.at = (r.at + blockSize) % len(r.memory)
	return true
}

// wait reports whether there may be a block to read.
func (r *ring) wait(timeout time.Duration) (bool, error) {
	fds := []unix.PollFd{{Fd: int32(r.fd), Events: unix.POLLIN}}
	ready, err := unix.Poll(fds, int(timeout.Milliseconds()))
	if err != nil && !errors.Is(err, unix.EINTR) {
		return false, fmt.Errorf("cannot wait for packets on %s: %w", r.name, err)
	}
	if fds[0].Revents&unix.POLLERR != 0 {
		// The interface went down, and may come up again. Asking clears the error.
		_, _ = unix.GetsockoptInt(r.fd, unix.SOL_SOCKET, unix.SO_ERROR)
	}
	if ready == 0 && r.index != 0 && r.removed() {
		return false, fmt.Errorf("interface %s was removed: capture on %s to outlast an interface", r.name, AnyInterface)
	}
	return ready != 0, nil
}

func (r *ring) removed() bool {
	bound, err := unix.Getsockname(r.fd)
	link, ok := bound.(*unix.SockaddrLinklayer)
	return err == nil && ok && link.Ifindex != r.index
}

// stop lets no more packets in.
func (r *ring) stop() error { return r.setFilter([]bpf.Instruction{drop}) }

// dropped counts the packets lost since it was last called.
func (r *ring) dropped() int64 {
	stats, err := unix.GetsockoptTpacketStatsV3(r.fd, unix.SOL_PACKET, unix.PACKET_STATISTICS)
	if err != nil {
		return 0
	}
	return int64(stats.Drops)
}

func (r *ring) close() {
	if r.memory != nil {
		_ = unix.Munmap(r.memory)
	}
	_ = unix.Close(r.fd)
}
