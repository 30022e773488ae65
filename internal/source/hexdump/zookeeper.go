package hexdump

import (
	"encoding/binary"
	"slices"

	"kafkatap/decode"
	"kafkatap/internal/kafka/wire"
	"kafkatap/internal/zookeeper"
)

// ZooKeeper finds and pairs the frames in the pieces, if the first is plainly
// ZooKeeper's. It returns them as a decoder would, or else nil.
func ZooKeeper(pieces [][]byte) (notices []*decode.Notice) {
	var frames [][]byte
	for _, piece := range pieces {
		frames = append(frames, tcpPayload(piece))
	}
	if joined := slices.Concat(frames...); isWholeFrames(joined) {
		frames = [][]byte{joined}
	}
	frames = zooKeeperFrames(frames)
	if len(frames) == 0 || !provesZooKeeper(frames[0]) {
		return nil
	}
	conn := &decode.Conn{FromStart: true}
	notices = []*decode.Notice{{Kind: decode.ZooKeeperOpened, Conn: conn, ClientSpeaks: "zookeeper"}}
	for _, frame := range frames {
		op, isRequest := sideOf(frame, notices[1:])
		raw := frame
		if op != zookeeper.Command {
			raw = frame[wire.PrefixSize:]
		}
		pasted := decode.Frame{Size: len(frame), Raw: raw}
		x := &decode.Exchange{Conn: conn, Outcome: decode.Unanswered, Request: pasted}
		if !isRequest {
			if asked := awaiting(frame, notices[1:]); asked != nil {
				asked.Outcome = decode.Answered
				asked.Response = pasted
				continue
			}
			x = &decode.Exchange{Conn: conn, Outcome: decode.RequestMissed, Response: pasted}
		}
		notices = append(notices, &decode.Notice{Kind: decode.ZooKeeperExchange, Conn: conn, Request: x, Opcode: int32(op)})
	}
	return notices
}

// zooKeeperFrames gives each frame with its length, which a piece may lack.
func zooKeeperFrames(pieces [][]byte) (frames [][]byte) {
	for _, piece := range pieces {
		switch {
		case zookeeper.MatchCommand(piece) == zookeeper.Yes:
			frames = append(frames, piece)
		case !isWholeFrames(piece) || zookeeper.IsRequest(piece):
			frames = append(frames, append(binary.BigEndian.AppendUint32(nil, uint32(len(piece))), piece...))
		default:
			for len(piece) > 0 {
				end := wire.PrefixSize + int(wire.Int32(piece))
				frames = append(frames, piece[:end])
				piece = piece[end:]
			}
		}
	}
	return frames
}

func provesZooKeeper(frame []byte) bool {
	if zookeeper.MatchCommand(frame) == zookeeper.Yes {
		return true
	}
	// What is both is Kafka's, but for a Produce, which many of ZooKeeper's requests resemble.
	if raw := frame[wire.PrefixSize:]; isWholeRequest(raw) && wire.Int32(raw)>>16 != 0 {
		return false
	}
	proof, _ := zookeeper.Prove(frame, zookeeper.Position{})
	return proof == zookeeper.ByClient || proof == zookeeper.ByServer || zookeeper.MatchRequest(frame) == zookeeper.Yes && len(frame) > 16
}

// sideOf tells a request from a reply, and names its operation as far as the frame alone can.
func sideOf(frame []byte, earlier []*decode.Notice) (op zookeeper.Op, isRequest bool) {
	const requestHeaderEnd = wire.PrefixSize + 8
	switch {
	case zookeeper.MatchCommand(frame) == zookeeper.Yes:
		return zookeeper.Command, true
	case zookeeper.MatchConnect(frame) == zookeeper.Yes:
		return zookeeper.Connect, true
	case zookeeper.MatchConnectReply(frame) == zookeeper.Yes:
		return zookeeper.Connect, false
	case len(frame) < requestHeaderEnd:
		return zookeeper.Missed, false
	case zookeeper.MatchRequest(frame) == zookeeper.Yes, zookeeper.MatchReply(frame) != zookeeper.Yes && awaiting(frame, earlier) == nil:
		return zookeeper.RequestOp(frame[wire.PrefixSize:]), true
	}
	return zookeeper.LoneReplyOp(frame[wire.PrefixSize:]), false
}

// awaiting returns the first exchange that a reply can answer, or nil.
func awaiting(reply []byte, earlier []*decode.Notice) *decode.Exchange {
	isConnect := zookeeper.MatchConnectReply(reply) == zookeeper.Yes
	for _, n := range earlier {
		x := n.Request
		op := zookeeper.Op(n.Opcode)
		if x.Outcome != decode.Unanswered || op == zookeeper.Command || isConnect != (op == zookeeper.Connect) {
			continue
		}
		if isConnect || len(reply) >= wire.PrefixSize+4 && wire.Int32(x.Request.Raw) == wire.Int32(reply[wire.PrefixSize:]) {
			return x
		}
	}
	return nil
}
