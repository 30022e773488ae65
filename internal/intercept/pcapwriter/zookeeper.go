package pcapwriter

import (
	"encoding/binary"
	"slices"

	"kafkatap/decode/stream"
	"kafkatap/internal/kafka/wire"
	"kafkatap/internal/zookeeper"
)

// zooKeeperCall is shared by a ZooKeeper request and its reply. Once it is queued,
// only the writer uses request.
type zooKeeperCall struct {
	op  zookeeper.Op
	xid int32
	// request is kept, without its secrets, if its paths say what the reply's data is.
	request []byte
}

func (call *zooKeeperCall) blank(from stream.Side, frame []byte) {
	message := zookeeper.Message{Raw: frame[wire.PrefixSize:], Partial: len(frame) < wire.PrefixSize+wire.Size(frame)}
	// Like records, the data of znodes is not a secret.
	const showData = true
	if from == stream.Listener {
		zookeeper.Blank(call.op, zookeeper.Message{Raw: call.request}, message, showData)
		return
	}
	zookeeper.Blank(call.op, message, zookeeper.Message{}, showData)
	if call.op == zookeeper.GetData || call.op == zookeeper.MultiRead {
		call.request = slices.Clone(message.Raw)
	}
}

// opensZooKeeper reports whether a client's first frame is ZooKeeper's handshake.
func opensZooKeeper(frame []byte) bool {
	return zookeeper.MatchConnect(append(binary.BigEndian.AppendUint32(nil, uint32(len(frame))), frame...)) == zookeeper.Yes
}

// zooKeeperDialogue is a dialogue whose first frame was that handshake.
type zooKeeperDialogue struct {
	waiting  []*zooKeeperCall
	answered bool
}

func (d *zooKeeperDialogue) classify(from stream.Side, head []byte) frame {
	const requestHeaderSize = 8
	call := &zooKeeperCall{op: zookeeper.Connect}
	switch {
	case len(head) < requestHeaderSize:
		return frame{kind: unknown}
	case from == stream.Dialer:
		call.op = zookeeper.RequestOp(head)
		call.xid = wire.Int32(head)
		if len(d.waiting) < maxWaiting {
			d.waiting = append(d.waiting, call)
		}
	case !d.answered:
		d.answered = true
	default:
		call.op = zookeeper.LoneReplyOp(head)
		i := slices.IndexFunc(d.waiting, func(w *zooKeeperCall) bool { return w.xid == wire.Int32(head) })
		if i >= 0 && call.op != zookeeper.Notification {
			call = d.waiting[i]
			d.waiting = slices.Delete(d.waiting, i, i+1)
		}
	}
	return frame{kind: zooKeeper, call: call}
}
