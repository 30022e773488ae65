package capture_test

import (
	"fmt"
	"net/netip"
	"strings"
	"testing"

	"kafkatap/capture"
	"kafkatap/internal/testkit/reshape"
)

// idle is a packet of another connection, which only makes time pass. Its
// sequence number marks it.
const idle = "> A 7777 0"

// playScript reads a script in which the payload "full" stands for a zero window.
func playScript(t *testing.T, text string) *recorder {
	t.Helper()
	packets := script(t, text)
	for i := range packets {
		p := &packets[i]
		if p.Seq == 7777 {
			p.Src = netip.AddrPortFrom(client.Addr(), 1)
		}
		if string(p.Payload) == "full" {
			p.Payload = nil
			p.ZeroWindow = true
		}
	}
	got, _ := read(t, capture.Options{}, reshape.Shape{}.Encode(packets))
	return got
}

func TestTrouble(t *testing.T) {
	const ping = handshake + "> PA 101 501 ping;"
	for name, test := range map[string]struct{ packets, want string }{
		"healthy":        {chat, ""},
		"captured twice": {ping + "> PA 101 501 ping; < A 501 105; < A 501 105; +2s;" + idle, ""},
		"keep-alive":     {ping + "< A 501 105; +1m; > A 104 501 ~; +1m; > A 104 501 ~; +2s;" + idle, ""},
		"one timeout":    {ping + "+200ms; > PA 101 501 ping; > PA 101 501 ping; < A 501 105", "retransmission> 203ms 1x4 true"},
		"black hole": {ping + "+200ms; > PA 101 501 ping; +400ms; > PA 101 501 ping; +800ms; > PA 101 501 ping; +1s; < A 501 105",
			"retransmission> 1.403s 2x4 false, retransmission> 2.404s 3x4 true"},
		"until the end":     {ping + "+200ms; > PA 101 501 ping; +1s;" + idle + "; +1s;" + idle, "retransmission> 1.202s 1x4 false, retransmission> 2.203s 1x4 false"},
		"the second of two": {ping + "+100ms; > PA 105 501 ab; < A 501 105; +200ms; > PA 105 501 ab; < A 501 107", "retransmission> 203ms 1x2 true"},
		"at the receiver":   {handshake + "> PA 105 501 ab; < A 501 101; +300ms; > PA 101 501 ping; < A 501 107", "retransmission> 303ms 1x4 true"},
		"a hole that stays": {handshake + "> PA 105 501 ab; < A 501 101; +1s;" + idle, "retransmission> 1.002s 0x4 false, retransmission> 1.002s 0x4 false"},
		"the capture's own": {handshake + "> PA 105 501 ab; < A 501 107; +5s;" + idle, ""},
		"one direction":     {"> PA 101 501 ping; +200ms; > PA 101 501 ping; +9s; > PA 105 505 ab", "retransmission> 201ms 1x4 true"},
		"zero window": {ping + "< A 501 105 full; +500ms; > A 105 501 x; +600ms; > A 105 501 x; +1s; < A 501 105",
			"zero_window< 1.102s 0x0 false, zero_window< 2.103s 0x0 true"},
		"a moment's zero window": {ping + "< A 501 105 full; < A 501 105", ""},
		"Nagle":                  {ping + "+40ms; < A 501 105; > PA 105 501 rest", "slow_segment> 42ms 0x0 true"},
		"a pause of its own":     {ping + "+40ms; < A 501 105; +50ms; > PA 105 501 rest", ""},
	} {
		var got []string
		for _, note := range playScript(t, test.packets).streams[0].own {
			if n := note.Network; n != nil {
				got = append(got, fmt.Sprintf("%s%s %v %dx%d %t", n.Trouble, arrows[n.From], n.Duration, n.Count, n.Bytes, n.Recovered))
			}
		}
		expect(t, name, strings.Join(got, ", "), test.want)
	}
}

func TestDelivery(t *testing.T) {
	const ping = handshake + "> PA 101 501 ping;"
	type state struct{ unacked, lost, answerUnseen bool }
	for name, test := range map[string]struct {
		packets string
		want    state
	}{
		"a frozen process":         {ping + "< A 501 105", state{}},
		"a black hole":             {ping + "+200ms; > PA 101 501 ping", state{unacked: true, lost: true}},
		"no bare acknowledgements": {ping, state{unacked: true}},
		"a host that forgot it":    {ping + "< R 501 0", state{unacked: true, lost: true}},
		"one direction":            {"> S 100 0; > PA 101 501 ping", state{unacked: true, answerUnseen: true}},
		"the answer was missed":    {ping + "< A 501 105; > A 105 600", state{answerUnseen: true}},
	} {
		var got state
		for _, note := range playScript(t, test.packets+"; +1s;"+idle).streams[0].own {
			if d := note.Delivery; d != nil {
				got = state{!d.UnackedSince[capture.Dialer].IsZero(), d.Lost[capture.Dialer], d.Unseen[capture.Listener]}
			}
		}
		expect(t, name, got, test.want)
	}
}

func TestAConnectionEndsSoonAfterItsFirstClose(t *testing.T) {
	const ping = handshake + "> PA 101 501 ping;"
	for name, test := range map[string]struct{ packets, want string }{
		"the peer is silent":    {ping + "+30s; > FA 105 501", "open@1 >ping@4 >FIN@5"},
		"the path returns":      {ping + "+30s; > FA 105 501; +5s; < PA 501 106 pong", "open@1 >ping@4 >FIN@5"},
		"the peer answers late": {ping + "+30s; > FA 105 501; < A 501 106; +5s; < PA 501 106 pong; > R 106 0", "open@1 >ping@4 half@5 <pong@7 >FIN@5"},
		"the client goes on":    {handshake + "< FA 501 101; +5s; > PA 101 502 ping; < R 502 0", "open@1 <FIN@4 join@5 >ping@5 <RST@6"},
		"a reset behind a hole": {handshake + "> RA 105 501", "open@1 >[4 packet_loss] >RST@4"},
		"the network's hole":    {ping + "< PA 505 105 ab; > A 105 501; +30s; > FA 105 501", "open@1 >ping@4 <[4 network_loss] <ab@5 >FIN@7"},
		"the peer keeps sending": {ping + "+5s; > FA 105 501; +900ms; < PA 501 106 ab; > A 106 503; +900ms; < FPA 503 106 cd",
			"open@1 >ping@4 <ab@6 <cd@8 >FIN@5"},
		"a dial": {"> S 100 0; +2200ms", "open@1 timeout"},
	} {
		// A dial from another port shows what had ended by then.
		packets := script(t, test.packets+"; +1100ms; > S 1 0; < RA 0 2")
		other := netip.AddrPortFrom(client.Addr(), 1)
		packets[len(packets)-2].Src = other
		packets[len(packets)-1].Dst = other
		got, _ := read(t, capture.Options{}, reshape.Shape{}.Encode(packets))
		expect(t, name, got.String(), fmt.Sprintf("%s open@%d refused", test.want, len(packets)-1))
	}
}
