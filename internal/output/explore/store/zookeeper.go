package store

import (
	"encoding/binary"
	"slices"

	"kafkatap/decode"
	"kafkatap/decode/event"
	"kafkatap/internal/kafka/render"
	"kafkatap/internal/kafka/wire"
	"kafkatap/internal/zookeeper"
)

// appendZooKeeperFrames writes each frame as its size, and the bytes of it that were seen.
func (b *blanker) appendZooKeeperFrames(data []byte, e *event.Event, x *decode.Exchange) []byte {
	op := zookeeper.OpNamed(e.Op)
	message := func(f *decode.Frame) zookeeper.Message { return zookeeper.Message{Raw: f.Raw, Partial: f.Partial} }
	request, reply := zookeeper.Blanked(op, message(&x.Request), message(&x.Response), b.records)
	data = appendSized(data, x.Request.Size, zookeeper.OnWire(op, request, x.Request.Size))
	return appendSized(data, x.Response.Size, zookeeper.OnWire(op, reply, x.Response.Size))
}

func appendSized(data []byte, size int, seen []byte) []byte {
	return appendText(binary.AppendUvarint(data, uint64(size)), string(seen))
}

func (x *Exchange) readZooKeeper(in *input, e *event.Event, showData bool) {
	op := zookeeper.OpNamed(e.Op)
	request := x.Request.readZooKeeper(in, op)
	reply := x.Response.readZooKeeper(in, op)
	parsed := zookeeper.Parse(op, request, reply)
	requestBody, replyBody := parsed.Redacted(showData)
	// Of a body that is not whole, only filler was stored.
	x.Request.describe(parsed.Header(false), requestBody, !request.Partial && parsed.RequestErr == nil)
	x.Response.describe(parsed.Header(true), replyBody, !reply.Partial && parsed.ReplyErr == nil || op == zookeeper.Command)
}

func (f *Frame) readZooKeeper(in *input, op zookeeper.Op) zookeeper.Message {
	size := int(in.unsigned())
	seen := in.take(int(in.unsigned()))
	*f = Frame{Bytes: slices.Grow(f.Bytes[:0], size)[:size], Kept: append(f.Kept[:0], Span{0, len(seen)})}
	copy(f.Bytes, seen)
	// A four-letter word and its reply have no length.
	if size > 0 && op != zookeeper.Command {
		f.BodyAt = wire.PrefixSize
	}
	return zookeeper.Message{Raw: f.Bytes[f.BodyAt:len(seen)], Partial: len(seen) < size}
}

func (f *Frame) describe(header []zookeeper.Value, body zookeeper.Value, isWhole bool) {
	f.Header = render.ZooKeeper(zookeeper.Value{Kind: zookeeper.Struct, Items: header})
	for _, field := range header {
		f.BodyAt += len(field.Raw)
	}
	if body.Exists() && isWhole {
		f.View = render.ZooKeeper(body)
	}
}
