package decode

import (
	"github.com/twmb/franz-go/pkg/kmsg"

	"kafkatap/internal/kafka/schema"
	"kafkatap/internal/kafka/wire"
)

const (
	// smallestResponse is a correlation id and an error code.
	smallestResponse = 6
	// A response without its request is believed when the next one follows it
	// within longestOrphan bytes and largestIDStep correlation ids, and that
	// one is confirmed or orphanRun of them follow each other.
	longestOrphan = 64 << 10
	largestIDStep = 10_000
	orphanRun     = 3
	// Frames shorter than distinctiveSize fit some layout by chance.
	distinctiveSize = 32
)

// matchResponse confirms a response by decoding it as the answer to a waiting
// request, or else by the responses that follow it.
func (s *session) matchResponse(at candidate) matchResult {
	var previousID int32
	var first []byte
	for run := range orphanRun {
		if len(at.bytes) < smallestFrame {
			if !at.final {
				return maybe
			}
			return yesIf(len(at.bytes) == 0 && (run > 1 || at.first) && mayBeResponse(first))
		}
		size := int(wire.Int32(at.bytes))
		id := wire.Int32(at.bytes[wire.PrefixSize:])
		step := int64(id) - int64(previousID)
		if size < smallestResponse || size > s.options.MaxFrameBytes || run > 0 && (step <= 0 || step > largestIDStep) {
			return no
		}
		if i := s.waitingFor(id); i >= 0 {
			return matchAnswer(at, size, s.waiting[i])
		}
		if run == 0 && (!at.atStart || id <= 0 && !at.first) || size > longestOrphan {
			return no
		}
		if len(at.bytes) < wire.PrefixSize+size {
			return maybeIf(!at.final)
		}
		if run == 0 {
			first = at.bytes[wire.PrefixSize : wire.PrefixSize+size]
		}
		at.bytes = at.bytes[wire.PrefixSize+size:]
		previousID = id
	}
	// Lists of partitions repeat themselves so regularly that they make runs too.
	return yesIf(mayBeResponse(first))
}

func mayBeResponse(frame []byte) bool {
	fits, _ := asCommonResponse(frame)
	return fits || len(frame) < distinctiveSize
}

func matchAnswer(at candidate, size int, request *waitingRequest) matchResult {
	frame := at.bytes[wire.PrefixSize:min(len(at.bytes), wire.PrefixSize+size)]
	whole := len(frame) == size
	key := request.APIKey
	version := request.APIVersion
	headerSize, ok := wire.ResponseHeaderSize(frame, key, version)
	if !ok {
		return maybeIf(len(frame) < min(size, enoughToMatch) && !at.final)
	}
	body := wire.ResponseBody(frame, headerSize, key, version)
	if body.Layout == nil {
		return yesIf(at.atStart)
	}
	evidence := body.Layout.Weigh(body.Bytes, size-headerSize)
	switch {
	case evidence.Fits && (whole || evidence.Batches > 0 || len(frame) >= enoughToMatch || at.atStart && at.hole > 0):
		return yes
	case !whole:
		// The start of a refusal of ApiVersions does not fit until it is whole.
		return maybeIf(!at.final && (evidence.Fits || kmsg.Key(key) == kmsg.ApiVersions && size < enoughToMatch))
	}
	// A malformed answer is still the answer, if nothing else came before it.
	return yesIf(at.first && len(at.bytes) == wire.PrefixSize+size)
}

// beginsWithResponses reports whether sent, all from one side, is a broker's.
// On a likely port it is enough that whole frames fill it. Elsewhere one of
// them must decode as a common response.
func beginsWithResponses(sent []byte, likelyPort bool) bool {
	frames := 0
	previousID := int32(-1)
	for ; len(sent) >= smallestFrame; frames++ {
		size := int(wire.Int32(sent))
		id := wire.Int32(sent[wire.PrefixSize:])
		if size < smallestResponse || size > len(sent)-wire.PrefixSize {
			break
		}
		if _, distinctive := asCommonResponse(sent[wire.PrefixSize : wire.PrefixSize+size]); distinctive {
			return true
		}
		likelyPort = likelyPort && id > previousID
		sent = sent[wire.PrefixSize+size:]
		previousID = id
	}
	return likelyPort && (frames > 0 && len(sent) == 0 || frames >= orphanRun)
}

// asCommonResponse tries a frame as each version of the commonest responses.
// Numbers alone fit easily, as ZooKeeper's replies do, so it also says whether
// the fit is distinctive.
func asCommonResponse(frame []byte) (fits, distinctive bool) {
	for _, key := range []kmsg.Key{kmsg.Produce, kmsg.Fetch, kmsg.Metadata, kmsg.ApiVersions} {
		for version := range schema.APIs()[key].MaxVersion + 1 {
			headerSize, ok := wire.ResponseHeaderSize(frame, key.Int16(), version)
			if !ok {
				continue
			}
			if evidence := schema.Response(key.Int16(), version).Weigh(frame[headerSize:], len(frame)-headerSize); evidence.Fits {
				fits = true
				distinctive = distinctive || evidence.Text >= distinctiveText || evidence.Batches > 0 || key == kmsg.ApiVersions && len(frame) > 4*distinctiveSize
			}
		}
	}
	return fits, distinctive && len(frame) >= distinctiveSize
}
