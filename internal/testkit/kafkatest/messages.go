// Package kafkatest makes Kafka messages and frames for tests.
package kafkatest

import (
	"encoding/binary"
	"fmt"
	"hash/crc32"
	"iter"
	"math/rand/v2"
	"reflect"

	"github.com/twmb/franz-go/pkg/kmsg"
)

// Message is one encoded body.
type Message struct {
	Key, Version int16
	IsResponse   bool
	Body         []byte
}

func (m Message) String() string {
	return fmt.Sprintf("%s v%d (response: %t)", kmsg.NameForKey(m.Key), m.Version, m.IsResponse)
}

// EveryExchange yields a request and a response, with every field set at
// random, for each version of each API.
func EveryExchange(seed uint64) iter.Seq2[kmsg.Request, kmsg.Response] {
	return func(yield func(kmsg.Request, kmsg.Response) bool) {
		random := rand.New(rand.NewPCG(seed, 0))
		for key := range int16(kmsg.MaxKey + 1) {
			for version := range kmsg.RequestForKey(key).MaxVersion() + 1 {
				request := kmsg.RequestForKey(key)
				response := kmsg.ResponseForKey(key)
				fill(reflect.ValueOf(request).Elem(), random)
				fill(reflect.ValueOf(response).Elem(), random)
				request.SetVersion(version)
				response.SetVersion(version)
				if !yield(request, response) {
					return
				}
			}
		}
	}
}

// EveryMessage yields the bodies of EveryExchange.
func EveryMessage(seed uint64) iter.Seq[Message] {
	return func(yield func(Message) bool) {
		for request, response := range EveryExchange(seed) {
			key := request.Key()
			version := request.GetVersion()
			if !yield(Message{key, version, false, request.AppendTo(nil)}) || !yield(Message{key, version, true, response.AppendTo(nil)}) {
				return
			}
		}
	}
}

func fill(v reflect.Value, random *rand.Rand) {
	switch {
	case !v.CanSet():
	case v.CanInt():
		v.SetInt(1 + random.Int64N(100))
	case v.CanUint():
		v.SetUint(random.Uint64N(256))
	case v.Kind() == reflect.String:
		v.SetString(fmt.Sprint("s", random.IntN(1e6)))
	case v.Kind() == reflect.Pointer:
		v.Set(reflect.New(v.Type().Elem()))
		fill(v.Elem(), random)
	case v.Kind() == reflect.Struct:
		for i := range v.NumField() {
			fill(v.Field(i), random)
		}
	case v.Kind() == reflect.Slice:
		v.Set(reflect.MakeSlice(v.Type(), 2, 2))
		fallthrough
	case v.Kind() == reflect.Array:
		for i := range v.Len() {
			fill(v.Index(i), random)
		}
	}
}

// RequestFrame returns a request as it is on the wire.
func RequestFrame(request kmsg.Request, correlationID int32, clientID string) []byte {
	if request.Key() == kmsg.ControlledShutdown.Int16() && request.GetVersion() == 0 {
		// kmsg leaves out this one's body along with its client id.
		return Frame(request.AppendTo(binary.BigEndian.AppendUint32([]byte{0, 7, 0, 0}, uint32(correlationID))))
	}
	return kmsg.NewRequestFormatter(kmsg.FormatterClientID(clientID)).AppendRequest(nil, request, correlationID)
}

// ResponseFrame returns a response as it is on the wire.
func ResponseFrame(response kmsg.Response, correlationID int32) []byte {
	header := binary.BigEndian.AppendUint32(nil, uint32(correlationID))
	if response.IsFlexible() && response.Key() != kmsg.ApiVersions.Int16() {
		header = append(header, 0)
	}
	return Frame(response.AppendTo(header))
}

// Frame puts a length before content.
func Frame(content []byte) []byte {
	return append(binary.BigEndian.AppendUint32(nil, uint32(len(content))), content...)
}

// Batch returns an uncompressed record batch with one record for each value.
func Batch(firstOffset int64, values ...[]byte) []byte {
	batch := kmsg.RecordBatch{
		FirstOffset: firstOffset, Magic: 2, LastOffsetDelta: int32(len(values) - 1), NumRecords: int32(len(values)),
		ProducerID: -1, ProducerEpoch: -1, FirstSequence: -1,
	}
	for i, value := range values {
		record := kmsg.Record{OffsetDelta: int32(i), Value: value}
		record.Length = int32(len(record.AppendTo(nil)) - 1)
		batch.Records = record.AppendTo(batch.Records)
	}
	raw := batch.AppendTo(nil)
	binary.BigEndian.PutUint32(raw[8:], uint32(len(raw)-12))
	binary.BigEndian.PutUint32(raw[17:], crc32.Checksum(raw[21:], crc32.MakeTable(crc32.Castagnoli)))
	return raw
}
