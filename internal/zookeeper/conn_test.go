package zookeeper

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"kafkatap/decode/stream"
)

// encode writes integers, strings and booleans as ZooKeeper does. Bytes go in as they are.
func encode(values ...any) (b []byte) {
	for _, value := range values {
		switch v := value.(type) {
		case int:
			b = binary.BigEndian.AppendUint32(b, uint32(v))
		case Op:
			b = binary.BigEndian.AppendUint32(b, uint32(v))
		case string:
			b = append(append(b, encode(len(v))...), v...)
		default:
			b, _ = binary.Append(b, binary.BigEndian, v)
		}
	}
	return b
}

func frame(values ...any) []byte { return encode(string(encode(values...))) }

var (
	aStat        = make([]byte, 68)
	connect      = frame(0, int64(0), 6000, int64(0), "SESSION-PASSWORD", false)
	connectReply = frame(0, 6000, int64(7), "SESSION-PASSWORD", false)
	ping         = frame(pingXid, Ping)
	pong         = frame(pingXid, int64(5), 0)
)

func getData(xid int, path string) []byte { return frame(xid, GetData, path, false) }
func dataReply(xid int, data string) []byte {
	return frame(xid, int64(5), 0, data, aStat)
}

// log is an Output that words what it is given.
type log struct {
	lines   []string
	charged int
	// room is the most that may be charged, or 0 for any amount.
	room int
}

func (l *log) Pair(p Pair, _ stream.Mark) {
	x := Parse(p.Op, p.Request.Message, p.Reply.Message)
	words := []string{x.Name(), x.Request.Get("path").Text()}
	for word, applies := range map[string]bool{
		"unanswered": p.Reply.Size == 0, "alone": p.Request.Size == 0, "lossy": p.Lossy,
		"partial": p.Request.Partial || p.Reply.Partial, "malformed": x.RequestErr != nil || x.ReplyErr != nil,
	} {
		if applies {
			words = append(words, word)
		}
	}
	slices.Sort(words[2:])
	l.lines = append(l.lines, strings.Join(strings.Fields(strings.Join(words, " ")), " "))
	x.Steps()
	x.Redacted(false)
	Blank(p.Op, p.Request.Message, p.Reply.Message, false)
}

func (l *log) Gap(_ bool, cause stream.Cause, size int64, _ string, _ stream.Mark) {
	l.lines = append(l.lines, fmt.Sprint(cause, " ", size))
}
func (l *log) Unframed(bool, string, stream.Mark) { l.lines = append(l.lines, "unframed") }
func (l *log) Release(size int)                   { l.charged -= size }

func (l *log) Charge(size int) (refusal string) {
	if l.room > 0 && l.charged+size > l.room {
		return "there is no room"
	}
	l.charged += size
	return ""
}

type move struct {
	fromServer bool
	data       []byte
	hole       int64
}

func client(data ...[]byte) move { return move{data: slices.Concat(data...)} }
func server(data ...[]byte) move { return move{fromServer: true, data: slices.Concat(data...)} }

func play(t *testing.T, fromStart bool, pieceSize int, moves []move) string {
	var out log
	c := NewConn(&out, fromStart)
	at := stream.Mark{Time: time.Unix(1, 0)}
	for _, m := range moves {
		at.Time = at.Time.Add(time.Millisecond)
		if m.hole > 0 {
			c.Gap(m.fromServer, m.hole, stream.PacketLoss, at)
		}
		for piece := range slices.Chunk(m.data, pieceSize) {
			c.Data(m.fromServer, piece, at)
		}
	}
	c.Close(false, at)
	if out.charged != 0 {
		t.Errorf("%d bytes are still charged", out.charged)
	}
	return strings.Join(out.lines, "; ")
}

func TestConnPairsFrames(t *testing.T) {
	reply := dataReply(1, strings.Repeat("x", 100))
	large := frame(1, SetData, "/big", strings.Repeat("x", MaxKeptBytes), -1)
	for name, c := range map[string]struct {
		joinedLate bool
		moves      []move
		want       string
	}{
		"a watch fires between replies": {
			moves: []move{
				client(connect), server(connectReply), client(getData(1, "/a"), ping, getData(2, "/b")),
				server(reply, frame(notificationXid, int64(-1), 0, 2, 3, "/c"), pong, frame(2, int64(5), int(NoNode))),
			},
			want: "connect; getData /a; notification alone; ping; getData /b",
		},
		"a login overtakes the queue": {
			moves: []move{client(getData(1, "/a"), frame(authXid, Auth, 0, "digest", "a:b")), server(frame(authXid, int64(0), 0), reply)},
			want:  "auth; getData /a",
		},
		"a four-letter word": {moves: []move{client([]byte("ruok\n")), server([]byte("imok"))}, want: "ruok"},
		"joined in the middle of frames": {
			joinedLate: true,
			moves:      []move{server(reply[30:]), client(getData(1, "/a")[9:], getData(2, "/b")), server(dataReply(2, "y"))},
			want:       "joined_late 10; joined_late 162; getData /b",
		},
		"a hole inside a frame": {
			moves: []move{client(getData(1, "/a"), ping), server(reply[:30]), {fromServer: true, hole: 10, data: reply[40:]}, server(pong)},
			want:  "packet_loss 10; getData /a partial; ping",
		},
		"a lost pong does not shift the later ones": {
			moves: []move{client(ping), {fromServer: true, hole: 20}, client(ping), server(pong)},
			want:  "packet_loss 20; ping lossy unanswered; ping",
		},
		"an unknown opcode, and a body that is too long": {
			moves: []move{client(connect, frame(1, 55, "?"), frame(2, Delete, "/a", -1, 0), ping), server(connectReply)},
			want:  "connect; UNKNOWN(55) malformed unanswered; delete /a malformed unanswered; ping unanswered",
		},
		"a frame over the limit": {
			moves: []move{client(large), server(frame(1, int64(5), 0, aStat))},
			want:  fmt.Sprintf("limit %d; setData /big partial", len(large)-prefixSize-keptOfLarge),
		},
		"bytes that are no frame": {
			moves: []move{client(connect, []byte("garbage!"), ping)},
			want:  "unframed; joined_late 8; connect unanswered; ping unanswered",
		},
	} {
		for _, pieceSize := range []int{1, 1 << 30} {
			if got := play(t, !c.joinedLate, pieceSize, c.moves); got != c.want {
				t.Errorf("%s, in pieces of %d:\n got %s\nwant %s", name, pieceSize, got, c.want)
			}
		}
	}
}

func TestDetector(t *testing.T) {
	vote := frame(0, int64(3), int64(0x100000005), int64(1), int64(1), 1)
	start := Position{FromStart: true, Dialer: true}
	for name, c := range map[string]struct {
		data []byte
		at   Position
		want Proof
	}{
		"a handshake":                  {connect, start, ByClient},
		"one without the flag":         {frame(0, int64(0), 6000, int64(0), "SESSION-PASSWORD"), start, ByClient},
		"a word":                       {[]byte("mntr"), start, ByClient},
		"a request without one":        {getData(1, "/a"), start, Unproven},
		"a request in mid-stream":      {getData(0x51ee1879, "/a"), Position{}, ByClient},
		"a pong":                       {pong, Position{}, ByServer},
		"an ordinary reply":            {dataReply(1, "x"), Position{}, Unproven},
		"an election of 3.4":           {slices.Concat(encode(int64(2)), vote), start, Election},
		"an election of 3.5":           {encode(int64(-65536), int64(2), "host:3888"), start, Election},
		"a vote":                       {vote, Position{}, Election},
		"a leader's ping":              {encode(5, int64(0x100000000), -1, -1), Position{}, Quorum},
		"Kafka's Metadata v1 of all":   {frame(int16(3), int16(1), 1, int16(2), []byte("ab"), -1), start, Unproven},
		"zeros":                        {make([]byte, 200), Position{}, Unproven},
		"memcached":                    {[]byte("version\r\n"), start, Unproven},
		"a path that is not the frame": {frame(1, GetData, "/a", false, 0), Position{}, Unproven},
	} {
		for _, pieceSize := range []int{1, 1 << 30} {
			var d Detector
			got := Unproven
			for piece := range slices.Chunk(c.data, pieceSize) {
				if got == Unproven {
					got = d.Feed(piece, c.at)
				}
			}
			if got != c.want {
				t.Errorf("%s, in pieces of %d: got %d, want %d", name, pieceSize, got, c.want)
			}
		}
	}
}

func FuzzConn(f *testing.F) {
	multi := frame(3, Multi, Create, false, -1, "/config/users/a", `{"version":1,"config":{"a":"b"}}`, 1, 31, "digest", "a:b", 0, -1, true, -1)
	f.Add(slices.Concat(connect, getData(1, "/brokers/ids/1"), ping, multi), slices.Concat(connectReply, dataReply(1, `{"host":"h","port":1}`), pong), uint8(7), true)
	f.Add(slices.Concat(multi, ping), slices.Concat(frame(3, int64(5), 0, -1, false, -110, -110, -1, true, -1), pong), uint8(200), false)
	f.Add([]byte("stat\n"), []byte("Zookeeper version"), uint8(0), true)
	f.Fuzz(func(t *testing.T, requests, replies []byte, size uint8, fromStart bool) {
		half := len(replies) / 2
		play(t, fromStart, int(size)+1, []move{client(requests), server(replies[:half]), {fromServer: true, hole: int64(size % 3), data: replies[half:]}})
		var d Detector
		for piece := range slices.Chunk(bytes.Clone(requests), int(size)+1) {
			d.Feed(piece, Position{FromStart: fromStart, Dialer: true})
		}
	})
}

func TestWhatWasRefusedIsNotReleased(t *testing.T) {
	out := &log{room: 1000}
	c := NewConn(out, true)
	c.Data(false, connect, stream.Mark{})
	c.Data(true, connectReply, stream.Mark{})
	for xid := range 5 {
		c.Data(false, getData(xid+1, "/a"), stream.Mark{})
	}
	c.Data(true, dataReply(1, strings.Repeat("x", 2*keptOfLarge)), stream.Mark{})
	c.Close(false, stream.Mark{})
	want := []string{
		"connect", "limit 0", "getData /a unanswered", "getData /a unanswered",
		"limit 4184", "getData /a partial", "getData /a unanswered", "getData /a unanswered",
	}
	if !slices.Equal(out.lines, want) || out.charged != 0 {
		t.Errorf("%d bytes are charged after %q", out.charged, out.lines)
	}
}

func TestCostFollowsTheValuesAndNotTheBytes(t *testing.T) {
	const size = 1 << 20
	message := func(frame []byte) Message { return Message{Raw: frame[prefixSize:]} }
	data := Cost(GetData, message(getData(1, "/a")), message(dataReply(1, strings.Repeat("x", size))))
	emptyNames := Cost(GetChildren, Message{}, message(frame(1, int64(5), 0, size/4, make([]byte, size))))
	if data > 2*size || emptyNames < size/4*valueBytes {
		t.Errorf("data costs %d, and as many bytes of names %d", data, emptyNames)
	}
}
