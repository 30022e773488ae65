package startup

import (
	"testing"

	"github.com/google/gopacket"
	"github.com/google/gopacket/layers"
)

func TestDNSIsDecodedWithoutTheTables(t *testing.T) {
	ReleaseTables()
	if name := layers.EthernetTypeIPv4.String(); name != "" {
		t.Errorf("the table still names %q", name)
	}
	buffer := gopacket.NewSerializeBuffer()
	question := layers.DNS{Questions: []layers.DNSQuestion{{Name: []byte("broker.test"), Type: layers.DNSTypeA, Class: layers.DNSClassIN}}}
	if err := question.SerializeTo(buffer, gopacket.SerializeOptions{FixLengths: true}); err != nil {
		t.Fatal(err)
	}
	var decoded layers.DNS
	if err := decoded.DecodeFromBytes(buffer.Bytes(), gopacket.NilDecodeFeedback); err != nil {
		t.Fatal(err)
	}
	if got := string(decoded.Questions[0].Name); got != "broker.test" {
		t.Errorf("got %q", got)
	}
	if name := layers.LinkTypeEthernet.String(); name != "Ethernet" {
		t.Errorf("a table beside them was damaged: %q", name)
	}
}
