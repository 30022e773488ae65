package zookeeper

import "bytes"

// This file recognises the two protocols between ZooKeeper's servers. They are
// named and skipped: all that they carry of a client is in that client's connection.

// matchElectionOpening recognises a server that introduces itself: by a version
// from 3.5 on, and before that by its bare id.
func matchElectionOpening(b []byte) Match {
	const size = 8
	versioned := []byte{0xff, 0xff, 0xff, 0xff, 0xff, 0xff, 0}
	bare := make([]byte, size-1)
	head := b[:min(len(b), size-1)]
	switch {
	case !bytes.HasPrefix(versioned, head) && !bytes.HasPrefix(bare, head):
		return No
	case len(b) < size:
		return Maybe
	case b[0] == 0:
		return matchVote(b[size:])
	}
	return yesIf(b[size-1] <= 1)
}

// matchVote recognises a state, a leader's id, a zxid and two epochs. A version
// follows from 3.4.6 on, and the ensemble's configuration from 3.5.
func matchVote(b []byte) Match {
	const oldest, withVersion, withConfig = 36, 40, 44
	const lastState = 3
	size, m := frameSize(b, oldest)
	switch {
	case m != Yes:
		return m
	case size > maxUndecided, len(b) >= 12 && (uint32(int32At(b, 4)) > lastState || int32At(b, 8) != 0):
		return No
	case len(b) < prefixSize+min(size, withConfig):
		return Maybe
	case int32At(b, 24) != 0 && int32At(b, 24) != -1, int32At(b, 32) != 0, int32At(b, 12) == 0 && int32At(b, 28) == 0:
		return No
	case size >= withConfig:
		return yesIf(int32At(b, 40) == 2 && int(int32At(b, 44)) == size-withConfig)
	}
	return yesIf(size == withVersion && int32At(b, 40) == 1 || size == oldest && len(b) == prefixSize+size && int32At(b, 12) > 0 && int32At(b, 28) > 0)
}

// matchQuorum recognises a packet without a length: a type, a zxid, a buffer, and
// a list of identities that is null in all but forwarded requests.
func matchQuorum(b []byte) Match {
	const lastType, bufferAt = 19, 12
	if len(bytes.Trim(b[:min(len(b), 3)], "\x00")) > 0 || len(b) > 3 && (b[3] == 0 || b[3] > lastType) {
		return No
	}
	if len(b) < bufferAt+4 {
		return Maybe
	}
	length := int(int32At(b, bufferAt))
	end := bufferAt + 4 + max(length, 0) + 4
	switch {
	case length < -1 || length > maxUndecided:
		return No
	case end == prefixSize+int(b[3]):
		// The type reads as a length, so this may be another protocol's frame.
		return No
	case len(b) < end:
		return Maybe
	case int32At(b, end-4) != -1:
		return No
	}
	return yesIf(len(b) == end || matchQuorum(b[end:]) != No)
}
