package capture_test

import (
	"net/netip"
	"strings"
	"testing"
	"time"

	"kafkatap/capture"
	"kafkatap/internal/testkit/reshape"
)

func TestConversations(t *testing.T) {
	for name, test := range map[string]struct{ packets, want string }{
		"plain":                   {chat, chatLog},
		"reordered":               {handshake + "> PA 103 501 cd; > PA 101 501 ab", "open@1 >ab@5 >cd@4 abandoned"},
		"overlapping":             {handshake + "> PA 101 501 abc; > PA 102 501 bcde; > PA 101 501 ab", "open@1 >abc@4 >de@5 abandoned"},
		"response first":          {handshake + "< PA 501 105 pong; > PA 101 501 ping", "open@1 >ping@5 <pong@4 abandoned"},
		"response first, at zero": {"> S 4294967295 0; < SA 500 0; < PA 501 4 pong; > PA 0 501 ping", "open@1 >ping@4 <pong@3 abandoned"},
		"request lost":            {handshake + "< PA 501 105 pong; > PA 105 505 next", "open@1 >[4 packet_loss] <pong@4 >next@5 abandoned"},
		"whole exchange lost":     {handshake + "> PA 105 505 next; < PA 505 109 more", "open@1 <[4 packet_loss] >[4 packet_loss] >next@4 <more@5 abandoned"},
		"lost before the FIN":     {handshake + "> FA 110 501; < FA 501 111", "open@1 >[9 packet_loss] >FIN@4"},
		"FIN lost":                {handshake + "> PA 101 501 ab; < FA 501 104; > A 104 502", "open@1 >ab@4 <FIN@5"},
		"FIN overtakes":           {handshake + "> FA 103 501; > PA 101 501 ab; < FA 501 104", "open@1 >ab@5 >FIN@4"},
		"reset overtakes":         {handshake + "> RA 103 501; > PA 101 501 ab", "open@1 >ab@5 >RST@4"},
		"reset with a payload":    {handshake + "< R 0 0 why", "open@1 <RST@4"},
		"FIN and then reset":      {handshake + "< FA 501 101; > R 101 0", "open@1 <FIN@4"},
		"half close":              {handshake + "> FPA 101 501 ping; +30s; < PA 501 106 pong", "open@1 >ping@4 half@4 <pong@5 >FIN@4"},
		"slow retransmission":     {handshake + "> PA 103 501 cd; < A 501 101; +7s; > PA 101 501 ab", "open@1 >ab@6 >cd@4 abandoned"},
		"keep-alive":              {handshake + "> PA 101 501 ab; +5m; > A 102 501 ~; > A 102 501; > PA 103 501 cd", "open@1 >ab@4 >cd@7 abandoned"},
		"joined at a keep-alive":  {"> A 100 501 ~; < A 501 101; +1s; > PA 101 501 ab", "join@3 >ab@3 abandoned"},
		"joined out of order":     {"> PA 103 501 cd; > PA 101 501 ab; < PA 501 105 ok", "join@1 >ab@2 >cd@1 <ok@3 abandoned"},
		"joined in flight":        {"> PA 101 501 ab; < PA 509 103 ok", "join@1 >ab@1 <[8 joined_late] <ok@2 abandoned"},
		"idle for 20 minutes":     {"> PA 101 501 ab; +20m; > PA 103 501 cd", "join@1 >ab@1 >cd@2 abandoned"},
		"idle for months":         {"> PA 101 501 ab; +5000h; > PA 103 501 cd", "join@1 >ab@1 abandoned join@2 >cd@2 abandoned"},
		"time steps back":         {"> PA 101 501 ab; -5000h; > PA 103 501 cd", "join@1 >ab@1 >cd@2 abandoned"},
		"one-sided":               {"> S 100 0; > PA 101 501 ab; > PA 105 900 ef; +9s; > PA 107 950 gh", "open@1 >ab@2 >[2 packet_loss] >ef@3 >gh@4 abandoned"},
		"zero acknowledgements":   {"> S 100 0; < SA 4290000000 101; > PA 101 0 ab; +9s; < PA 4290000001 0 ok", "open@1 >ab@3 <ok@4 abandoned"},
		"made-up acknowledgements": {"> PA 1 9000 ab; < PA 9500 7000 ok; +9s; > PA 3 9000 cd",
			"join@1 >ab@1 <[500 joined_late] <ok@2 >cd@3 abandoned"},
		"acknowledgements turn false": {handshake + "> PA 101 900 ab; +9s; < PA 501 103 ok; > PA 103 2000 cd; +9s; < PA 503 105 no",
			"open@1 <[399 packet_loss] >ab@4 <[0 packet_loss] <ok@5 >cd@6 <no@7 abandoned"},
		"each acknowledges the other": {handshake + "> PA 101 503 ab; < PA 501 103 ok", "open@1 >ab@4 <ok@5 abandoned"},

		"refused":                  {"> S 100 0; < RA 0 101; < RA 0 101", "open@1 refused"},
		"SYN repeated":             {"> S 100 0; +1s; > S 100 0", "open@1 timeout"},
		"SYN repeated for minutes": {"> S 100 0; +7s; > S 100 0; +8s; > S 100 0; +64s; > S 100 0; +5s; > A 1 1", "open@1 timeout"},
		"SYN captured twice":       {"> S 100 0; > S 100 0", ""},
		"SYN at the very end":      {"> S 100 0", ""},
		"SYN answered slowly":      {"> S 100 0; +1s; > S 100 0; +2s; > S 100 0; < SA 500 101; > PA 101 501 ab", "open@1 >ab@5 abandoned"},
		"SYN lost":                 {"< SA 500 101; > PA 101 501 ab", "open@1 >ab@2 abandoned"},
		"SYN after its answer":     {"< SA 500 101; > S 100 0; > PA 101 501 ab", "open@1 >ab@3 abandoned"},
		"answer to SYN lost":       {"> S 100 0; > PA 101 501 ab; < PA 501 103 ok", "open@1 >ab@2 <ok@3 abandoned"},
		"data in the SYN":          {"> S 100 0 ab; < SA 500 103; > PA 103 501 cd", "open@1 >ab@1 >cd@3 abandoned"},
		"strays":                   {"> A 1 1; < R 1 0; > FA 1 1; < RA 1 1 why", ""},
		"stragglers":               {chat + "; < PA 501 105 pong; < FA 505 106; < R 506 0; < SA 500 101", chatLog},
		"port reused":              {chat + "; > S 7000 0; < SA 9000 7001; > PA 7001 9001 ab", chatLog + " open@9 >ab@11 abandoned"},
		"port reused while open":   {handshake + "> S 7000 0; < SA 9000 7001", "open@1 abandoned open@4 abandoned"},
		"port reused unseen":       {"> PA 900000000 1 ab; +1s; > PA 5 1 cd", "join@1 >ab@1 >[0 packet_loss] >cd@2 abandoned"},
		"played twice":             {chat + ";" + chat, chatLog + " open@9 >ping@12 <pong@13 >FIN@14"},
	} {
		got, _ := read(t, capture.Options{}, encode(t, test.packets))
		expect(t, name, got.String(), test.want)
	}
}

func TestSnapLengthIsAGap(t *testing.T) {
	packets := script(t, handshake+"> PA 101 501 abcdefghijkl; > PA 113 501 mn")
	got, _ := read(t, capture.Options{}, reshape.Shape{SnapLength: 62}.Encode(packets))
	expect(t, "payload cut", got.String(), "open@1 >abcdefgh@4 >[4 snaplen] >mn@5 abandoned")
	got, _ = read(t, capture.Options{}, reshape.Shape{SnapLength: 50}.Encode(packets))
	expect(t, "header cut", got.String(), "open@1 >[12 snaplen] >[2 snaplen] abandoned")
}

func TestAHoleIsGivenUpBeforeTheEnd(t *testing.T) {
	packets := script(t, handshake+"< PA 501 105 pong; +3s; > S 1 0; < RA 0 2")
	other := netip.AddrPortFrom(client.Addr(), 40001)
	packets[4].Src, packets[5].Dst = other, other
	got, _ := read(t, capture.Options{}, reshape.Shape{}.Encode(packets))
	expect(t, "calls", got.String(), "open@1 >[4 packet_loss] <pong@4 open@5 refused abandoned")
}

func TestReorderLimit(t *testing.T) {
	long := strings.Repeat("x", 2000)
	got, stats := read(t, capture.Options{MaxReorderBytes: 1000}, encode(t, handshake+"> PA 103 501 "+long+"; < PA 501 101 ok"))
	expect(t, "calls", got.String(), "open@1 >[2 limit] >"+long[:20]+"@4 <ok@5 abandoned")
	expect(t, "connections", stats.Connections, 1)
}

func TestConnectionLimitDropsAttemptsFirst(t *testing.T) {
	packets := script(t, handshake)
	for port := range uint16(1000) {
		packets = append(packets, reshape.Packet{Time: epoch, Src: netip.AddrPortFrom(client.Addr(), port+1), Dst: server, Flags: reshape.SYN})
	}
	packets = append(packets, script(t, "> PA 101 501 ab")...)
	got, _ := read(t, capture.Options{MaxConnections: 10}, reshape.Shape{}.Encode(packets))
	expect(t, "calls", got.String(), "open@1 >ab@1004 abandoned")
	expect(t, "reports", len(got.notes), 2)
	expect(t, "cause", got.notes[1].Loss.Cause, capture.Limit)
	expect(t, "the rest are counted", strings.Contains(got.notes[1].Loss.Detail, " 990 "), true)
}

func TestIdleTimeout(t *testing.T) {
	file := encode(t, "> PA 1 1 a; +8s; > PA 2 1 b; +8s; > PA 3 1 c; +11s; > PA 4 1 d")
	got, _ := read(t, capture.Options{IdleTimeout: 10 * time.Second}, file)
	expect(t, "calls", got.String(), "join@1 >a@1 >b@2 >c@3 abandoned join@4 >d@4 abandoned")
}

func TestTicks(t *testing.T) {
	got, _ := read(t, capture.Options{}, encode(t, "> A 1 1; +50ms; > A 1 1; +50ms; > A 1 1; +9h; > A 1 1; -1h; > A 1 1; +1s; > A 1 1"))
	expect(t, "ticks", len(got.ticks), 3)
}

func TestPortsAndHosts(t *testing.T) {
	file := encode(t, "< PA 501 101 ok; > PA 101 503 ab")
	got, _ := read(t, capture.Options{Ports: []capture.PortRange{{First: 9090, Last: 9099}}}, file)
	expect(t, "info", got.streams[0].info, capture.Info{Addrs: [2]netip.AddrPort{client, server}, Expected: true})
	expect(t, "calls", got.String(), "join@1 <ok@1 >ab@2 abandoned")

	for _, test := range []struct {
		opts     capture.Options
		filtered int64
	}{
		{capture.Options{Ports: []capture.PortRange{{First: 9093, Last: 9093}}}, 2},
		{capture.Options{Hosts: []netip.Prefix{netip.MustParsePrefix("10.0.1.0/24")}}, 2},
		{capture.Options{Hosts: []netip.Prefix{netip.MustParsePrefix("10.0.0.1/32")}}, 0},
	} {
		_, stats := read(t, test.opts, file)
		expect(t, "filtered", stats.Skipped.Filtered, test.filtered)
	}
}

// Time stands still here, so only the bounds on what is held can end the wait.
func TestWhatWaitsBehindAHoleIsBounded(t *testing.T) {
	for want, test := range map[string]struct {
		opening     string
		size, count int
	}{
		">[1 packet_loss]": {handshake + "< A 501 103", 60_000, 80},
		">[1 limit]":       {handshake, 1, 20_000},
	} {
		packets := script(t, test.opening)
		for i := range test.count {
			packets = append(packets, reshape.Packet{Time: epoch, Src: client, Dst: server, Seq: uint32(102 + i*test.size), Payload: make([]byte, test.size)})
		}
		packets = append(packets, script(t, "< PA 501 101 last")...)
		got, _ := read(t, capture.Options{}, reshape.Shape{}.Encode(packets))
		expect(t, "the first call", got.log[1], want)
		expect(t, "calls", len(got.log), test.count+4)
	}
}
