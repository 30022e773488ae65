package capture

import (
	"net/netip"

	"github.com/google/gopacket"
	"github.com/google/gopacket/layers"
)

var dnsFailures = map[layers.DNSResponseCode]string{
	layers.DNSResponseCodeNXDomain: "NXDOMAIN",
	layers.DNSResponseCodeServFail: "SERVFAIL",
	layers.DNSResponseCodeRefused:  "REFUSED",
}

// dns reports an answer about a host's addresses, and whether f was one.
func (e *engine) dns(f *frame) bool {
	// NewPacket, unlike DecodeFromBytes, survives the decoder's panics.
	decoded := gopacket.NewPacket(f.data[:len(f.data):len(f.data)], layers.LayerTypeDNS, gopacket.NoCopy)
	message, ok := decoded.Layer(layers.LayerTypeDNS).(*layers.DNS)
	if !ok || !message.QR || len(message.Questions) != 1 || !isAddressType(message.Questions[0].Type) {
		return false
	}
	lookup := &Lookup{Client: f.dst.addr(), Name: string(message.Questions[0].Name), Failure: dnsFailures[message.ResponseCode]}
	for i := range message.Answers {
		answer := &message.Answers[i]
		if addr, ok := netip.AddrFromSlice(answer.IP); ok && isAddressType(answer.Type) {
			lookup.Addrs = append(lookup.Addrs, addr.Unmap())
		}
	}
	// A host without IPv6 has an empty AAAA answer, which says nothing.
	if lookup.Failure == "" && len(lookup.Addrs) == 0 {
		return false
	}
	e.sink.Note(Note{Lookup: lookup}, e.current.at.mark())
	return true
}

func isAddressType(t layers.DNSType) bool { return t == layers.DNSTypeA || t == layers.DNSTypeAAAA }
