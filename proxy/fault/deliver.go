package fault

import (
	"bufio"
	"io"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"

	"kafkatap/decode/stream"
	"kafkatap/internal/kafka/wire"
)

// deliverInvented answers the requests whose turn has come and which the broker
// never saw.
func (c *conn) deliverInvented() {
	c.delivering.Lock()
	defer c.delivering.Unlock()
	for {
		x := c.pop(func(x *exchange) bool { return x.invented })
		if x == nil || !c.begin(x) {
			return
		}
		// Only a closed connection fails, and Read says so.
		_ = c.deliver(x, x.answer)
	}
}

// begin does what comes before a response, and reports whether one follows.
func (c *conn) begin(x *exchange) bool {
	c.sleep(x.delay)
	for _, note := range x.notes {
		c.link.Note(stream.Note{Fault: note})
	}
	if x.mute > 0 {
		c.mutedUntil.Store(time.Now().Add(x.mute).UnixNano())
	}
	if x.hangUp {
		c.out.Close()
	}
	return !x.hangUp
}

func (c *conn) deliver(x *exchange, resp kmsg.Response) error {
	for _, edit := range x.edits {
		edit(resp)
	}
	_, err := c.out.Write(wire.EncodeResponse(resp, x.head.CorrelationID))
	return err
}

func (c *conn) relayResponses() error {
	from := bufio.NewReader(c.Conn)
	for {
		if _, err := from.Peek(1); err != nil {
			return err
		}
		// An invented answer that is due goes first, whichever goroutine is faster.
		c.deliverInvented()
		if err := c.relayResponse(from); err != nil {
			return err
		}
		c.deliverInvented()
	}
}

func (c *conn) relayResponse(from *bufio.Reader) error {
	c.delivering.Lock()
	defer c.delivering.Unlock()
	head, err := from.Peek(1)
	if err == nil && wire.MayStartFrame(head[0]) {
		head, err = from.Peek(wire.PrefixSize)
	}
	if err != nil || len(head) < wire.PrefixSize {
		return copyRest(c.out, from)
	}
	length := wire.PrefixSize + wire.Size(head)
	var x *exchange
	if length >= wire.ResponseHeadSize {
		if head, err = from.Peek(wire.ResponseHeadSize); err != nil {
			return copyRest(c.out, from)
		}
		x = c.pop(func(x *exchange) bool { return x.head.CorrelationID == wire.CorrelationID(head) })
	}
	if x != nil && !c.begin(x) {
		return io.EOF
	}
	if x == nil || len(x.edits) == 0 && x.head.Key != int16(kmsg.Metadata) {
		_, err := io.CopyN(c.out, from, int64(length))
		return err
	}
	return c.relayWhole(x, from, length)
}

func (c *conn) editResponse(x *exchange, frame []byte) error {
	resp := kmsg.ResponseForKey(x.head.Key)
	resp.SetVersion(x.head.Version)
	if x.head.Version <= resp.MaxVersion() && !isRefusedVersions(x, frame) && wire.DecodeResponse(frame, resp) == nil {
		if metadata, ok := resp.(*kmsg.MetadataResponse); ok {
			c.injector.learn(metadata)
		}
		if len(x.edits) > 0 {
			return c.deliver(x, resp)
		}
	}
	_, err := c.out.Write(frame)
	return err
}

// isRefusedVersions spots an error from ApiVersions, whose body is in version 0
// whatever was asked. It passes, and the client's retry is edited.
func isRefusedVersions(x *exchange, frame []byte) bool {
	code := frame[wire.ResponseHeadSize:min(len(frame), wire.ResponseHeadSize+2)]
	return x.head.Key == int16(kmsg.ApiVersions) && !slices.Equal(code, []byte{0, 0})
}

// copyRest passes on what is not Kafka's frames.
func copyRest(to io.Writer, from io.Reader) error {
	if _, err := io.Copy(to, from); err != nil {
		return err
	}
	return io.EOF
}
