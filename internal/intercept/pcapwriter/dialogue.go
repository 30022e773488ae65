package pcapwriter

import (
	"slices"

	"github.com/twmb/franz-go/pkg/kmsg"

	"kafkatap/decode/stream"
	"kafkatap/internal/kafka"
	"kafkatap/internal/kafka/redact"
	"kafkatap/internal/kafka/schema"
	"kafkatap/internal/kafka/wire"
	"kafkatap/internal/zookeeper"
)

// maxWaiting is far more requests than socket buffers let a client have under way.
const maxWaiting = 1 << 14

// kind says how a piece of a connection is blanked.
type kind uint8

const (
	// unknown is not Kafka, and is blanked whole.
	unknown kind = iota
	harmless
	request
	response
	token
	zooKeeper
	// unfinished ended before its head did, and keeps only its length.
	unfinished
	// ending has no bytes.
	ending
)

type frame struct {
	kind kind
	// asked is shared by a request and its response. Once it is queued, only
	// the writer uses it.
	asked *redact.Asked
	call  *zooKeeperCall
}

func (f frame) blank(from stream.Side, data []byte) {
	switch f.kind {
	case unfinished:
		data = data[min(len(data), wire.PrefixSize):]
		fallthrough
	case unknown:
		for i := range data {
			data[i] = redact.Filler
		}
	case request:
		*f.asked = redact.Blanker{}.Request(data[wire.PrefixSize:])
	case response:
		redact.Blanker{}.Response(data[wire.PrefixSize:], *f.asked)
	case zooKeeper:
		f.call.blank(from, data)
	case token:
		redact.BlankToken(data[wire.PrefixSize:], from == stream.Listener)
	}
}

// dialogue follows a connection far enough to tell what each frame is.
type dialogue struct {
	waiting []waiting
	// inTokens is true from SaslHandshake v0 until clientID's next request.
	inTokens bool
	clientID string
	// begun is true once the client has sent a frame, which settles zooKeeper.
	begun     bool
	zooKeeper *zooKeeperDialogue
}

type waiting struct {
	correlationID int32
	response      frame
}

// classify takes a frame, or its head, without the length.
func (d *dialogue) classify(from stream.Side, head []byte, whole bool) frame {
	if d.zooKeeper != nil {
		return d.zooKeeper.classify(from, head)
	}
	if from == stream.Dialer && !d.begun && whole && opensZooKeeper(head) {
		d.zooKeeper = &zooKeeperDialogue{}
		return frame{kind: zooKeeper, call: &zooKeeperCall{op: zookeeper.Connect}}
	}
	if from == stream.Dialer {
		d.begun = true
		return d.fromClient(head, whole)
	}
	if len(head) >= 4 {
		id := wire.Int32(head)
		if i := slices.IndexFunc(d.waiting, func(w waiting) bool { return w.correlationID == id }); i >= 0 {
			f := d.waiting[i].response
			d.waiting = slices.Delete(d.waiting, i, i+1)
			return f
		}
	}
	if d.inTokens {
		return frame{kind: token}
	}
	return frame{kind: unknown}
}

func (d *dialogue) fromClient(head []byte, whole bool) frame {
	header, ok := wire.ParseRequestHeader(head)
	known := schema.Request(header.Key, header.Version) != nil
	switch {
	case d.inTokens && (!ok || !known || string(header.ClientID) != d.clientID):
		return frame{kind: token}
	case !ok && (whole || !known):
		return frame{kind: unknown}
	}
	key := kmsg.Key(header.Key)
	d.inTokens = key == kmsg.SASLHandshake && header.Version == 0
	if d.inTokens {
		d.clientID = string(header.ClientID)
	}
	// Records are not secrets, unless they are the cluster's own metadata.
	sent := frame{kind: request}
	answer := frame{kind: response}
	if ok && known {
		switch {
		case key == kmsg.Produce:
			sent.kind = harmless
			answer.kind = harmless
		case key == kmsg.Metadata, key == kmsg.ShareFetch, key == kmsg.Fetch && (!whole || !fetchesMetadataLog(head, header)):
			answer.kind = harmless
		}
	}
	if sent.kind == request {
		sent.asked = &redact.Asked{Key: header.Key, Version: header.Version}
		answer.asked = sent.asked
	}
	if (!ok || wire.ExpectsResponse(header.Key, header.Version, head[header.Size:])) && len(d.waiting) < maxWaiting {
		d.waiting = append(d.waiting, waiting{header.CorrelationID, answer})
	}
	return sent
}

// fetchesMetadataLog is also true when it cannot tell.
func fetchesMetadataLog(request []byte, header wire.RequestHeader) bool {
	body := wire.RequestBody(request, header.Size, header.Key, header.Version)
	if _, err := body.Check(); err != nil {
		return true
	}
	for topic := range body.Root().Get("topics").All() {
		if topic.Get("topic_id").UUID() == kafka.MetadataLogID || string(topic.Get("topic").Bytes()) == kafka.MetadataLogTopic {
			return true
		}
	}
	return false
}
