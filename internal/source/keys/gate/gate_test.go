package gate

import (
	"bytes"
	"crypto/aes"
	"crypto/cipher"
	"crypto/hkdf"
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"math"
	"net/netip"
	"runtime/debug"
	"strings"
	"testing"
	"time"

	"kafkatap/decode/stream"
	"kafkatap/internal/bounded/budget"
	"kafkatap/internal/capfile/tlskey"
)

// scene is one connection through a Gate, with both of the Gate's neighbours.
type scene struct {
	gate *Gate
	pool Pool
	conn stream.Stream
	now  time.Time
	seq  [2]uint64

	owned, dialled  bool
	missed, leftOut int
	// info is set once the connection is passed on. In out, a gap is a bar.
	info   *stream.Info
	out    strings.Builder
	closed int
}

var (
	owner   = Owner{PID: 42, Name: "app"}
	secrets = []tlskey.Secret{
		{Suite: tlskey.AES128TLS12, Material: "the client's key", IV: "abcd"},
		{Suite: tlskey.AES128TLS12, Material: "the broker's key", IV: "efgh"},
	}
)

func (s *scene) Look() Owners                    { return s }
func (s *scene) Of(stream.Info) (Owner, bool)    { return map[bool]Owner{true: owner}[s.owned], s.owned }
func (s *scene) MayHaveDialled(stream.Info) bool { return s.dialled }
func (s *scene) Want(Owner, bool) bool           { return true }
func (s *scene) Opened([]byte)                   {}
func (s *scene) Missed(stream.Info)              { s.missed++ }
func (s *scene) LeaveOut()                       { s.leftOut++ }

func (s *scene) Open(info stream.Info, _ stream.Mark) stream.Stream {
	s.info = &info
	return s
}
func (s *scene) Tick(time.Time)                                    {}
func (s *scene) Note(stream.Note, stream.Mark)                     {}
func (s *scene) Data(_ stream.Side, data []byte, _ stream.Mark)    { s.out.Write(data) }
func (s *scene) Gap(stream.Side, int64, stream.Cause, stream.Mark) { s.out.WriteByte('|') }
func (s *scene) Close(stream.End, stream.Mark)                     { s.closed++ }

func newScene(owned, fromStart bool) *scene {
	s := &scene{owned: owned, now: time.Unix(1000, 0), seq: [2]uint64{5000, 7000}}
	s.gate = New(s, s, &s.pool)
	addrs := [2]netip.AddrPort{netip.MustParseAddrPort("10.0.0.1:40000"), netip.MustParseAddrPort("10.0.0.2:9093")}
	s.conn = s.gate.Open(stream.Info{Addrs: addrs, FromStart: fromStart}, s.mark())
	return s
}

func (s *scene) mark() stream.Mark { return stream.Mark{Time: s.now} }

func (s *scene) wait(d time.Duration) {
	for end := s.now.Add(d); s.now.Before(end); {
		s.now = s.now.Add(100 * time.Millisecond)
		s.gate.Tick(s.now)
	}
}

// say sends a record of TLS 1.2, in two segments.
func (s *scene) say(from stream.Side, text string) {
	block, _ := aes.NewCipher([]byte(secrets[from].Material))
	aead, _ := cipher.NewGCM(block)
	seq := binary.BigEndian.AppendUint64(nil, s.seq[from])
	s.seq[from]++
	additional := binary.BigEndian.AppendUint16(append(bytes.Clone(seq), dataPrefix...), uint16(len(text)))
	record := binary.BigEndian.AppendUint16([]byte(dataPrefix), uint16(len(seq)+len(text)+tlskey.TagSize))
	record = aead.Seal(append(record, seq...), append([]byte(secrets[from].IV), seq...), []byte(text), additional)
	s.conn.Data(from, record[:2], s.mark())
	s.conn.Data(from, record[2:], s.mark())
}

func (s *scene) offer() *Offer {
	// What lies beside a key in memory makes a pair with it too.
	wrong := []tlskey.Secret{{Suite: tlskey.AES128TLS12, Material: "some random data", IV: "abcd"}, secrets[0]}
	offer := &Offer{Owner: owner}
	s.pool.Put(offer, [][]tlskey.Secret{wrong, secrets})
	return offer
}

func TestAnIdleConnectionIsHeldUntilItsKeysCome(t *testing.T) {
	s := newScene(true, false)
	s.say(stream.Dialer, "ask,")
	s.wait(5 * time.Minute)
	if s.info != nil {
		t.Fatal("it was passed on without keys")
	}
	offer := s.offer()
	s.wait(time.Second)
	s.say(stream.Listener, "answer")
	if s.out.String() != "ask,answer" || s.info.PID != owner.PID || !offer.Taken() || s.gate.heldBytes != 0 {
		t.Errorf("got %q, %+v", &s.out, s.info)
	}
}

func TestABusyConnectionWithoutKeysIsPassedOn(t *testing.T) {
	s := newScene(true, false)
	for range 15 {
		s.say(stream.Dialer, "ask")
		s.wait(time.Second)
	}
	if s.missed != 1 || strings.Count(s.out.String(), dataPrefix) < 15 {
		t.Errorf("%d warnings, %d bytes", s.missed, s.out.Len())
	}
}

func TestTooMuchToHoldBecomesAGap(t *testing.T) {
	s := newScene(true, false)
	for range maxHeld/16000 + 10 {
		s.say(stream.Dialer, strings.Repeat("x", 16000))
		if s.gate.heldBytes > maxHeld {
			t.Fatalf("%d bytes are held", s.gate.heldBytes)
		}
	}
	s.say(stream.Dialer, "end")
	s.offer()
	s.wait(time.Second)
	if got := s.out.String(); !strings.HasPrefix(got, "||xxx") || !strings.HasSuffix(got, "end") {
		t.Errorf("got %.20q, of %d bytes", got, len(got))
	}
}

func TestWhatIsHeldCountsTowardsTheBudget(t *testing.T) {
	budget.OwnHeap()
	budget.Set(budget.Least)
	defer debug.SetMemoryLimit(math.MaxInt64)
	defer budget.Set(math.MaxInt64)
	budget.Force(budget.Least)
	s := newScene(true, false)
	for range 20 {
		s.say(stream.Dialer, strings.Repeat("x", 16000))
	}
	budget.HandOver(budget.Least)
	if s.gate.heldBytes > budget.Large {
		t.Errorf("%d bytes are held", s.gate.heldBytes)
	}
	s.offer()
	s.wait(time.Second)
	if got := s.out.String(); !strings.HasPrefix(got, "||") {
		t.Errorf("no gap tells of the loss: %.20q", got)
	}
}

func TestAKeyShowsWhoseAClosedConnectionWas(t *testing.T) {
	for _, offered := range []bool{true, false} {
		s := newScene(false, false)
		s.say(stream.Dialer, "ask")
		s.conn.Close(stream.End{How: stream.Closed}, s.mark())
		s.wait(time.Second)
		if offered {
			s.offer()
		}
		s.gate.Flush()
		if offered && (s.out.String() != "ask" || s.info.PID != owner.PID || s.closed != 1) || !offered && s.leftOut != 1 {
			t.Errorf("offered %t: got %q, %+v", offered, &s.out, s.info)
		}
	}
}

func TestAKeyClaimsAConnectionThatWasGoneBeforeItsPacketsWereRead(t *testing.T) {
	for _, offered := range []bool{true, false} {
		s := newScene(false, true)
		s.seq = [2]uint64{1, 1}
		if offered {
			s.pool.Expire(s.offer())
		}
		s.wait(2 * time.Second)
		s.conn.Data(stream.Dialer, []byte("\x16\x03\x03\x00\x00"), s.mark())
		s.say(stream.Dialer, "ask")
		s.wait(keysWait)
		if claimed := s.info != nil && s.info.PID == owner.PID; claimed != offered || (s.leftOut == 0) != offered {
			t.Errorf("offered %t: %+v, %d left out", offered, s.info, s.leftOut)
		}
	}
}

func TestTheKeysOfAHandshakeAreNotTaken(t *testing.T) {
	secret := tlskey.Secret{Suite: tlskey.AES128TLS13, Material: strings.Repeat("s", 32)}
	expand := func(label string, size byte) []byte {
		info := fmt.Sprintf("\x00%c%ctls13 %s\x00", size, len("tls13 "+label), label)
		out, _ := hkdf.Expand(sha256.New, []byte(secret.Material), info, int(size))
		return out
	}
	block, _ := aes.NewCipher(expand("key", 16))
	aead, _ := cipher.NewGCM(block)
	key, _ := secret.Key()
	for kind, want := range map[byte]bool{handshakeRecord: false, dataPrefix[0]: true} {
		header := []byte(dataPrefix + "\x00\x12")
		var s sampler
		s.add(aead.Seal(bytes.Clone(header), expand("iv", 12), []byte{'x', kind}, header))
		if got := s.opens(key, make([]byte, maxRecord), true); got != want {
			t.Errorf("a record of type %d proves the key: %t", kind, got)
		}
	}
}

func TestWhichPlainConnectionsPass(t *testing.T) {
	for _, test := range []struct {
		name                   string
		owned, dialled, passes bool
		end                    stream.Ending
	}{
		{name: "its own", owned: true, passes: true},
		{name: "another's", dialled: true},
		{name: "short, to its broker", dialled: true, end: stream.Closed, passes: true},
		{name: "short, to elsewhere", end: stream.Closed},
		{name: "refused", end: stream.Refused, passes: true},
	} {
		s := newScene(test.owned, true)
		s.dialled = test.dialled
		s.conn.Data(stream.Dialer, []byte("\x00\x00\x00\x01x"), s.mark())
		if test.end != "" {
			s.conn.Close(stream.End{How: test.end}, s.mark())
		}
		s.wait(time.Second)
		if passed := s.info != nil; passed != test.passes || passed && (s.info.PID != 0) != test.owned || len(s.gate.held) > 0 {
			t.Errorf("%s: %+v", test.name, s.info)
		}
	}
}

func TestAnOpenedConnectionAllocatesNothingHere(t *testing.T) {
	s := newScene(false, true)
	s.wait(keysWait)
	data := make([]byte, 100)
	allocations := testing.AllocsPerRun(100, func() {
		s.conn.Data(stream.Dialer, data, s.mark())
		s.conn.Note(stream.Note{}, s.mark())
		s.conn.Gap(stream.Dialer, 1, stream.PacketLoss, s.mark())
	})
	if allocations > 0 {
		t.Errorf("%v allocations", allocations)
	}
}
