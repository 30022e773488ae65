package store

import (
	"encoding/binary"
	"hash/maphash"
	"math"
	"net/netip"

	"kafkatap/decode/event"
	"kafkatap/internal/output/report"
)

// row is one event's entry in the index. It has what the common filters and the
// timeline need, so that they do not read the data.
type row []byte

// Where the parts of a row begin. The first four take 8 bytes, and the rest 4.
const (
	timeAt   = 0
	offsetAt = 8
	// profileAt is a hash of the profileFields, and clientAt holds a clientCell.
	// A condition on those is run once for each different value.
	profileAt = 16
	clientAt  = 24

	sizeAt          = 32
	connAt          = 36
	packetAt        = 40
	requestPacketAt = 44
	correlationAt   = 48
	latencyAt       = 52
	requestBytesAt  = 56
	responseBytesAt = 60
	recordsAt       = 64
	movedAt         = 68
	flagsAt         = 72
	rowBytes        = 76
)

// A column holds one of these in place of a number.
const (
	absent = math.MaxUint32
	// tooLarge means that only the event itself has the number.
	tooLarge = math.MaxUint32 - 1
)

// The flags.
const (
	isExchange = 1 << iota
	isTimed
	isWrite
	isProblem
	isDiagnosis
)

const microsPerMilli = 1000

// column is a numeric field in the index.
type column struct {
	at int
	// scale is what the field's value was multiplied by.
	scale float64
}

var columns = map[string]column{
	"conn": {connAt, 1}, "packet": {packetAt, 1}, "request_packet": {requestPacketAt, 1}, "correlation_id": {correlationAt, 1},
	"latency_ms": {latencyAt, microsPerMilli}, "request_bytes": {requestBytesAt, 1}, "response_bytes": {responseBytesAt, 1}, "records": {recordsAt, 1},
}

// profileFields are those that take few different values together.
var profileFields = []string{
	"event", "level", "broker", "cluster_id", "broker_id", "client_id", "principal", "tap", "file", "api", "api_key", "api_version",
	"outcome", "group", "topic", "transactional_id", "topics", "errors", "error", "error_code", "acks", "routine", "replica_id",
	"source", "server", "op",
}

var seed = maphash.MakeSeed()

func (r row) long(at int) uint64  { return binary.LittleEndian.Uint64(r[at:]) }
func (r row) short(at int) uint32 { return binary.LittleEndian.Uint32(r[at:]) }
func (r row) time() int64         { return int64(r.long(timeAt)) }

func (r row) put(at int, value uint32) { binary.LittleEndian.PutUint32(r[at:], value) }

func appendRow(rows []byte, e *event.Event, profile uint64, offset int64, size int) []byte {
	rows = append(rows, make([]byte, rowBytes)...)
	r := row(rows[len(rows)-rowBytes:])
	binary.LittleEndian.PutUint64(r[timeAt:], uint64(e.Time.UnixNano()))
	binary.LittleEndian.PutUint64(r[offsetAt:], uint64(offset))
	binary.LittleEndian.PutUint64(r[profileAt:], profile)
	binary.LittleEndian.PutUint64(r[clientAt:], clientCell(e.Client))
	r.put(sizeAt, uint32(size))
	r.put(connAt, cell(e.Conn, e.Conn != 0))
	r.put(packetAt, cell(e.Packet, e.Packet != 0))
	r.put(requestPacketAt, cell(e.RequestPacket, e.RequestPacket != 0))
	r.put(correlationAt, cell(uint64(e.CorrelationID.Value), e.CorrelationID.Known))
	r.put(latencyAt, latencyCell(e.LatencyMillis))
	r.put(requestBytesAt, cell(uint64(e.RequestBytes), e.RequestBytes != 0))
	r.put(responseBytesAt, cell(uint64(e.ResponseBytes), e.ResponseBytes != 0))
	r.put(recordsAt, cell(uint64(e.Records.Value), e.Records.Known))
	r.put(movedAt, cell(uint64(report.MovedBytes(e)), true))
	r.put(flagsAt, flagsOf(e))
	return rows
}

func cell(value uint64, known bool) uint32 {
	if !known {
		return absent
	}
	return uint32(min(value, tooLarge))
}

// hashedClient marks a clientCell that is only a hash.
const hashedClient = 1 << 63

// clientCell holds an IPv4 address and port whole, and a hash of any other.
func clientCell(client string) uint64 {
	address, err := netip.ParseAddrPort(client)
	if err != nil || !address.Addr().Is4() {
		return maphash.String(seed, client) | hashedClient
	}
	host := address.Addr().As4()
	return uint64(binary.BigEndian.Uint32(host[:]))<<16 | uint64(address.Port())
}

// client returns the client's address, if the row holds it whole.
func (r row) client() (string, bool) {
	value := r.long(clientAt)
	if value&hashedClient != 0 {
		return "", false
	}
	var host [4]byte
	binary.BigEndian.PutUint32(host[:], uint32(value>>16))
	return netip.AddrPortFrom(netip.AddrFrom4(host), uint16(value)).String(), true
}

func latencyCell(millis event.Opt[float64]) uint32 {
	micros := math.Round(millis.Value * microsPerMilli)
	if micros < 0 || micros >= tooLarge || micros/microsPerMilli != millis.Value {
		return tooLarge
	}
	return cell(uint64(micros), millis.Known)
}

func flagsOf(e *event.Event) uint32 {
	switch {
	case e.Kind == event.Finding, e.Kind == event.Impact:
		return isDiagnosis
	case e.Kind == event.APIError, e.Kind == event.LeaderError:
		// Their exchange is counted.
		return 0
	case e.Kind == event.ZooKeeperExchange && e.Level >= event.Warn:
		return isExchange | isProblem
	case e.Kind == event.ZooKeeperExchange:
		return isExchange
	case e.Kind != event.Exchange && e.Kind != event.EncryptedExchange && e.Level >= event.Warn:
		return isProblem
	case e.Kind != event.Exchange && e.Kind != event.EncryptedExchange:
		return 0
	}
	flags := uint32(isExchange)
	if e.Kind == event.Exchange && e.LatencyMillis.Known && !report.WaitsOnPurpose(e.API) {
		flags |= isTimed
	}
	if e.API == "Produce" {
		flags |= isWrite
	}
	if len(e.Errors) > 0 || e.Outcome == event.OutcomeUnanswered {
		flags |= isProblem
	}
	return flags
}

// addTo counts the row in a timeline.
func (r row) addTo(timeline *report.Intervals) {
	const nanosPerMilli = 1e6
	flags := r.short(flagsAt)
	if flags&isDiagnosis != 0 {
		return
	}
	interval := timeline.At(r.time() / nanosPerMilli)
	if flags&isExchange != 0 {
		interval.Exchanges++
	}
	if flags&isProblem != 0 {
		interval.Problems++
	}
	if flags&isTimed != 0 {
		interval.AddLatency(float64(r.short(latencyAt)) / microsPerMilli)
	}
	if flags&isWrite != 0 {
		interval.BytesWritten += int64(r.short(movedAt))
	} else {
		interval.BytesRead += int64(r.short(movedAt))
	}
}
