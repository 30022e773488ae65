package decode

import (
	"slices"

	"kafkatap/internal/kafka/schema"
	"kafkatap/internal/kafka/wire"
	"kafkatap/internal/text"
)

// oversized is the start of a request above MaxFrameBytes. Its length is not
// believed, but it explains a connection that ends before any other request.
type oversized struct {
	// seen counts the bytes after the length.
	size, seen int
	start      []byte
}

func (o *oversized) add(data []byte) {
	afterLength := data[min(max(-o.seen, 0), len(data)):]
	o.seen += len(data)
	o.start = append(o.start, afterLength[:min(len(afterLength), skimAbove-len(o.start))]...)
}

func (f *framer) beginRequest(at Mark) {
	f.began = at
	f.quietSince = f.session.quietSince
	f.announced = false
	f.session.watch()
}

// unfinishedRequest describes the request of which the client has sent only the
// start. It is not ok if there is none, or if the capture may have lost the rest.
func (f *framer) unfinishedRequest() (x Exchange, ok bool) {
	s := f.session
	frame := Frame{At: f.began, Partial: true}
	if a := f.current; a != nil && !a.holed {
		frame.Size = wire.PrefixSize + a.size
		frame.Raw = a.kept
		frame.Skimmed = a.skimming
	} else if o := f.oversized; o != nil && o.seen < o.size {
		frame.Size = wire.PrefixSize + o.size
		frame.Raw = o.start
	}
	header, ok := wire.ParseRequestHeader(frame.Raw)
	if !ok || schema.Request(header.Key, header.Version) == nil || s.unseen(s.client) || readsLikeToken(frame.Raw) {
		return Exchange{}, false
	}
	// Neither a SASL token nor a length that is garbage has the client's id after it.
	doubtful := s.inTokens || f.current == nil && s.answered
	if doubtful && text.Name(string(header.ClientID)) != s.clientID {
		return Exchange{}, false
	}
	frame.HeaderSize = header.Size
	return Exchange{
		Conn:          s.conn,
		APIKey:        header.Key,
		APIVersion:    header.Version,
		CorrelationID: header.CorrelationID,
		ClientID:      text.Name(string(header.ClientID)),
		Request:       frame,
		Unfinished:    true,
	}, true
}

// queueUnfinished ends the unfinished request, and lets it wait for an answer
// like any other. It returns nil if there is none.
func (f *framer) queueUnfinished() *Exchange {
	x, ok := f.unfinishedRequest()
	if !ok {
		return nil
	}
	x.Request.Raw = slices.Clone(x.Request.Raw)
	w := &waitingRequest{Exchange: x, buffer: x.Request.Raw, quietSince: f.quietSince, announced: f.announced}
	if f.current != nil {
		f.dropCurrent()
	}
	f.announced = false
	request := f.session.snapshot(&x)
	f.session.wait(w)
	return request
}

// startsNextRequest reports whether a segment in the middle of a request begins
// with the header that the same client's next request would have.
func (f *framer) startsNextRequest(data []byte) bool {
	const idLengthAt, largestStep = wire.PrefixSize + wire.FixedHeaderSize, 16
	kept := f.current.kept
	if len(data) < idLengthAt+2 || len(kept) < wire.FixedHeaderSize+2 {
		return false
	}
	// This rules out nearly every segment at once.
	step := wire.Int32(data[idLengthAt-4:]) - wire.Int32(kept[wire.FixedHeaderSize-4:])
	if step <= 0 || step > largestStep {
		return false
	}
	current, _ := wire.ParseRequestHeader(kept)
	next, ok := wire.ParseRequestHeader(data[wire.PrefixSize:])
	if !ok || string(next.ClientID) != string(current.ClientID) || schema.Request(next.Key, next.Version) == nil {
		return false
	}
	rc := requestContext{maxSize: f.session.options.MaxFrameBytes, fromClient: true, clientID: string(current.ClientID)}
	found := rc.match(candidate{bytes: data, atStart: true})
	return found == yes || found == maybe && len(next.ClientID) >= distinctiveText
}

// abandon ends a request that the client has left for the next. The broker
// cannot know that, and may answer it once enough bytes have come.
func (f *framer) abandon(at Mark) {
	if request := f.queueUnfinished(); request != nil {
		f.session.notify(Notice{Kind: Abandoned, At: at, Request: request})
	}
}
