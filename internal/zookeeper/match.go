package zookeeper

import "bytes"

// Match says whether a frame begins at some place.
type Match uint8

// The answers. Maybe means that more bytes will tell.
const (
	No Match = iota
	Maybe
	Yes
)

func yesIf(condition bool) Match {
	if condition {
		return Yes
	}
	return No
}

const (
	// largestFrame is far above any server's jute.maxbuffer.
	largestFrame = 1 << 27
	passwordSize = 16
	wordSize     = 4
)

// frameSize returns the length at the start of b, if it has arrived and can be one.
func frameSize(b []byte, least int) (size int, m Match) {
	switch {
	case len(b) > 0 && b[0] > largestFrame>>24:
		return 0, No
	case len(b) < prefixSize:
		return 0, Maybe
	}
	size = int(int32At(b, 0))
	return size, yesIf(size >= least && size <= largestFrame)
}

// MatchConnect recognises the first frame of a client, starting at its length.
func MatchConnect(b []byte) Match {
	const passwordAt = prefixSize + 24
	return matchHandshake(b, passwordAt)
}

// MatchConnectReply recognises the first frame of a server.
func MatchConnectReply(b []byte) Match {
	const passwordAt = prefixSize + 16
	m := matchHandshake(b, passwordAt)
	if m != Yes {
		return m
	}
	const shortestTimeout = 100
	timeout := int32At(b, 8)
	id := int64At(b, 12)
	return yesIf(timeout == 0 && id == 0 || timeout >= shortestTimeout && id != 0)
}

// matchHandshake looks for version 0, and a password that ends the frame but for
// the optional flag. Some clients offer an empty password for a new session.
func matchHandshake(b []byte, passwordAt int) Match {
	size, m := frameSize(b, passwordAt)
	if m != Yes {
		return m
	}
	rest := size - passwordAt
	if rest&^1 != passwordSize && rest&^1 != 0 || len(bytes.Trim(b[prefixSize:min(len(b), 8)], "\x00")) > 0 {
		return No
	}
	if len(b) < passwordAt+4 {
		return Maybe
	}
	length := int(int32At(b, passwordAt))
	if rest < passwordSize {
		// Little else vouches for this form, so it must be for a new session.
		return yesIf((length == 0 || length == -1) && int64At(b, passwordAt-8) == 0 && int32At(b, passwordAt-12) > 0)
	}
	return yesIf(length == passwordSize)
}

// MatchCommand recognises a four-letter word, as all that a client has sent.
func MatchCommand(b []byte) Match {
	const traceMaskSize = 8
	if len(b) < wordSize {
		for word := range words {
			if word[:len(b)] == string(b) {
				return Maybe
			}
		}
		return No
	}
	_, known := words[string(b[:wordSize])]
	rest := b[wordSize:]
	return yesIf(known && (len(bytes.Trim(rest, "\r\n")) == 0 || string(b[:wordSize]) == "stmk" && len(rest) <= traceMaskSize+2))
}

// MatchRequest recognises a request by its start: an opcode and what must follow it.
func MatchRequest(b []byte) Match {
	const bodyAt = prefixSize + requestHeaderSize
	size, m := frameSize(b, requestHeaderSize)
	if m != Yes {
		return m
	}
	if len(b) < bodyAt {
		return Maybe
	}
	xid := int32At(b, 4)
	op := opOnWire(int32At(b, 8))
	if op < CloseSession || op > SetWatches2+2 {
		return No
	}
	body := b[bodyAt:min(len(b), prefixSize+size)]
	size -= requestHeaderSize
	switch op {
	case Ping:
		return yesIf(xid == pingXid && size == 0)
	case Auth:
		return yesIf(xid == authXid && size >= 12)
	case SetWatches, SetWatches2:
		return yesIf(xid == setWatchesXid && size >= 20)
	case Multi, MultiRead:
		return matchParts(body, size)
	}
	known, ok := operations[op]
	switch {
	case !ok:
		return No
	case len(known.request) == 0:
		return yesIf(size == 0 && xid > 0)
	case known.request[0].name == "path":
		return matchPath(body, size)
	}
	// A token, or the lists of a reconfig.
	if len(body) < min(size, 4) {
		return Maybe
	}
	if size < 4 || xid < 0 {
		return No
	}
	first := int(int32At(body, 0))
	return yesIf(op == SASL && max(first, 0) == size-4 || op == Reconfig && first >= -1 && first <= size-20)
}

func matchParts(body []byte, size int) Match {
	const headerSize = 9
	switch {
	case size < 2*headerSize:
		return No
	case len(body) < headerSize:
		return Maybe
	case body[4] != 0 || int32At(body, 5) != -1:
		return No
	}
	return matchPath(body[headerSize:], size-headerSize)
}

func matchPath(body []byte, size int) Match {
	switch {
	case size < 5:
		return No
	case len(body) < 5:
		return Maybe
	}
	length := int(int32At(body, 0))
	return yesIf(length > 0 && length <= size-4 && body[4] == '/')
}

// MatchReply recognises a reply's header, which much else also fits.
func MatchReply(b []byte) Match {
	const bodyAt = prefixSize + replyHeaderSize
	size, m := frameSize(b, replyHeaderSize)
	if m != Yes {
		return m
	}
	if len(b) < bodyAt {
		return Maybe
	}
	code := Code(int32At(b, 16))
	if int64At(b, 8) < -1 || !code.isKnown() {
		return No
	}
	switch int32At(b, 4) {
	case notificationXid:
		return matchNotification(b[bodyAt:], size-replyHeaderSize)
	case pingXid, authXid, setWatchesXid:
		return yesIf(size == replyHeaderSize)
	}
	return yesIf(code == 0 || size <= replyHeaderSize+4)
}

func matchNotification(body []byte, size int) Match {
	const pathAt = 8
	if size < pathAt+5 {
		return No
	}
	if len(body) < pathAt+5 {
		return Maybe
	}
	return yesIf(int(int32At(body, pathAt)) == size-pathAt-4 && body[pathAt+4] == '/')
}

// IsRequest reports whether a frame, without its length, is a request to the last byte.
func IsRequest(frame []byte) bool {
	if len(frame) < requestHeaderSize {
		return false
	}
	return Parse(RequestOp(frame), Message{Raw: frame}, Message{}).requestRead
}

// RequestOp returns the operation of a request that has a header.
func RequestOp(frame []byte) Op { return opOnWire(int32At(frame, 4)) }

// LoneReplyOp returns what can be said of a reply without its request.
func LoneReplyOp(frame []byte) Op {
	switch int32At(frame, 0) {
	case notificationXid:
		return Notification
	case pingXid:
		return Ping
	case authXid:
		return Auth
	case setWatchesXid:
		return SetWatches
	}
	return Missed
}
