package kafkatest

import (
	"net/netip"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"

	"kafkatap/decode/stream"
)

// Scene plays made-up conversations into a sink, on a clock of its own.
type Scene struct {
	Sink  stream.Sink
	Now   time.Time
	conns uint16
}

// NewScene returns a Scene that starts at a fixed time.
func NewScene(sink stream.Sink) *Scene { return &Scene{Sink: sink, Now: time.Unix(1_800_000_000, 0)} }

// Wait lets time pass.
func (s *Scene) Wait(d time.Duration) {
	s.Now = s.Now.Add(d)
	s.Sink.Tick(s.Now)
}

// Mark is the present moment.
func (s *Scene) Mark() stream.Mark { return stream.Mark{Time: s.Now} }

// Conversation is one client's connection in a Scene.
type Conversation struct {
	stream.Stream
	scene    *Scene
	clientID string
	lastID   int32
}

// Dial connects a client to a broker's ip:port.
func (s *Scene) Dial(clientID, broker string) *Conversation {
	return s.DialName(clientID, "", broker)
}

// DialName is Dial from a source that knows the host:port that was dialled.
func (s *Scene) DialName(clientID, name, broker string) *Conversation {
	s.conns++
	addrs := [2]netip.AddrPort{netip.AddrPortFrom(netip.MustParseAddr("192.0.2.1"), 40000+s.conns), netip.MustParseAddrPort(broker)}
	return &Conversation{Stream: s.Sink.Open(stream.Info{Addrs: addrs, FromStart: true, Target: name}, s.Mark()), scene: s, clientID: clientID}
}

// Exchange sends a request and, unless it is nil, the response at the same version.
func (c *Conversation) Exchange(request kmsg.Request, response kmsg.Response) {
	c.lastID++
	c.Data(stream.Dialer, RequestFrame(request, c.lastID, c.clientID), c.scene.Mark())
	if response != nil {
		response.SetVersion(request.GetVersion())
		c.Data(stream.Listener, ResponseFrame(response, c.lastID), c.scene.Mark())
	}
}

// HangUp closes the connection from one side.
func (c *Conversation) HangUp(by stream.Side) {
	c.Close(stream.End{How: stream.Closed, By: by}, c.scene.Mark())
}
