package capture

import (
	"encoding/binary"
	"fmt"

	"github.com/google/gopacket/layers"
)

// linkType is a LINKTYPE number. gopacket's has only 8 bits, too few for SLL2.
type linkType uint16

const (
	linkNull       = linkType(layers.LinkTypeNull)
	linkEthernet   = linkType(layers.LinkTypeEthernet)
	linkRaw        = linkType(layers.LinkTypeRaw)
	linkLoop       = linkType(layers.LinkTypeLoop)
	linkSLL        = linkType(layers.LinkTypeLinuxSLL)
	linkIPv4       = linkType(layers.LinkTypeIPv4)
	linkIPv6       = linkType(layers.LinkTypeIPv6)
	linkRawBSD     = linkType(12)
	linkRawOpenBSD = linkType(14)
	linkSLL2       = linkType(276)
)

func (l linkType) supported() bool {
	switch l {
	case linkEthernet, linkSLL2, linkSLL, linkRaw, linkNull, linkLoop, linkIPv4, linkIPv6, linkRawBSD, linkRawOpenBSD:
		return true
	}
	return false
}

var linkNames = map[linkType]string{
	9: "PPP", 10: "FDDI", 50: "PPP in HDLC", 104: "Cisco HDLC", 105: "802.11", 117: "pflog", 119: "802.11 Prism",
	127: "802.11 radiotap", 187: "Bluetooth", 189: "USB", 192: "PPI", 197: "ERF", 201: "Bluetooth", 220: "USB",
	227: "CAN", 239: "NFLOG", 249: "USB", 252: "Wireshark's exported PDUs", 253: "netlink", 258: "PKTAP",
}

func (l linkType) String() string {
	if name, ok := linkNames[l]; ok {
		return fmt.Sprintf("%d (%s)", uint16(l), name)
	}
	return fmt.Sprint(uint16(l))
}

func (l linkType) unsupported() error {
	return fmt.Errorf("its link type %s is not supported: capture on an Ethernet or loopback interface, or with tcpdump -i any on Linux", l)
}

func be16(b []byte) uint16 { return binary.BigEndian.Uint16(b) }
func be32(b []byte) uint32 { return binary.BigEndian.Uint32(b) }
func be64(b []byte) uint64 { return binary.BigEndian.Uint64(b) }

// layer names the header that comes next: an EtherType, or one of the values
// below, which are above every EtherType.
type layer uint32

const (
	layerIPv4     = layer(layers.EthernetTypeIPv4)
	layerIPv6     = layer(layers.EthernetTypeIPv6)
	layerEthernet = layer(layers.EthernetTypeTransparentEthernetBridging)
	layerVLAN     = layer(layers.EthernetTypeDot1Q)
	layerQinQ     = layer(layers.EthernetTypeQinQ)
	layerOldQinQ  = layer(0x9100)
	layerMPLS     = layer(layers.EthernetTypeMPLSUnicast)
	layerERSPAN2  = layer(layers.EthernetTypeERSPAN)
	layerERSPAN3  = layer(0x22eb)

	// An IP protocol is its number plus ipProtocol.
	ipProtocol       = layer(1 << 16)
	layerHopByHop    = ipProtocol + layer(layers.IPProtocolIPv6HopByHop)
	layerIPv4InIP    = ipProtocol + layer(layers.IPProtocolIPv4)
	layerTCP         = ipProtocol + layer(layers.IPProtocolTCP)
	layerUDP         = ipProtocol + layer(layers.IPProtocolUDP)
	layerIPv6InIP    = ipProtocol + layer(layers.IPProtocolIPv6)
	layerRouting     = ipProtocol + layer(layers.IPProtocolIPv6Routing)
	layerFragment    = ipProtocol + layer(layers.IPProtocolIPv6Fragment)
	layerGRE         = ipProtocol + layer(layers.IPProtocolGRE)
	layerAuth        = ipProtocol + layer(layers.IPProtocolAH)
	layerDestination = ipProtocol + layer(layers.IPProtocolIPv6Destination)
)

const (
	// layerIP is either version.
	layerIP layer = 2<<16 + iota
	// These end the walk through a packet.
	layerDone
	layerOther
	layerMalformed
)

// frame is the part of a packet that is still to be read.
type frame struct {
	data []byte
	// cut counts the bytes after data that the snap length removed.
	cut      int
	src, dst address
}

// skip moves past a header of n bytes, which next follows.
func (f *frame) skip(n int, next layer) layer {
	if n > len(f.data) {
		return layerMalformed
	}
	f.data = f.data[n:]
	return next
}

// typed skips a header of n bytes that has an EtherType at an offset.
func (f *frame) typed(n, offset int) layer {
	if n > len(f.data) {
		return layerMalformed
	}
	next := layer(be16(f.data[offset:]))
	f.data = f.data[n:]
	return next
}

func (f *frame) link(link linkType) layer {
	switch link {
	case linkEthernet:
		return f.typed(14, 12)
	case linkSLL2:
		return f.typed(20, 0)
	case linkSLL:
		return f.typed(16, 14)
	case linkNull, linkLoop:
		// The family's number and byte order differ by system; the IP version does not.
		return f.skip(4, layerIP)
	}
	return layerIP
}
