package decode

import (
	"net/netip"
	"time"
)

// Conn identifies a connection. It never changes, and may be kept.
type Conn struct {
	// ID counts from 1.
	ID uint64
	// Client is the side that asks, and Broker the side that answers.
	Client, Broker netip.AddrPort
	// OriginalClient is the address that a PROXY protocol header gave, if any.
	OriginalClient netip.AddrPort
	// Target is the host:port that was dialled, when the source knows it.
	Target string
	// FromStart is false when the connection was joined mid-stream.
	FromStart bool
	// Expected is true when the user named Broker as a broker.
	Expected bool
	// PID and Process are those of the source's Info.
	PID     int
	Process string
}

// Outcome says which halves of an exchange were seen.
type Outcome string

// The outcomes.
const (
	Answered   Outcome = "answered"
	Unanswered Outcome = "unanswered"
	// NoResponseExpected is a Produce request with acks=0.
	NoResponseExpected Outcome = "no_response_expected"
	// RequestMissed is a response alone. Its API is not known.
	RequestMissed Outcome = "request_missed"
)

// Exchange is a request with its response. A Parser decodes the bodies.
type Exchange struct {
	Conn    *Conn
	Outcome Outcome
	// APIKey and APIVersion are -1 when the request was missed.
	APIKey, APIVersion int16
	CorrelationID      int32
	ClientID           string
	// A frame that was not seen has a Size of zero.
	Request, Response Frame
	// Unfinished means that the client sent only the start of the request.
	// Request is then Partial, and has the Size that it claimed.
	Unfinished bool

	// The rest describes a request that has no answer. Lossy is true if the
	// answer may only be missing from the capture.
	Lossy bool
	// Delivered is true if the broker's host acknowledged the whole request,
	// and Undelivered if it is known not to have. Without packets, neither is.
	Delivered, Undelivered bool
}

// Frame is one request or response.
type Frame struct {
	// At is where its last byte was seen.
	At Mark
	// Size is its size on the wire, with the length prefix.
	Size int
	// Raw is the frame after the length prefix.
	Raw []byte
	// HeaderSize is where the body begins in Raw.
	HeaderSize int
	// Partial means that bytes are missing, so that only the header is of use.
	Partial bool
	// Skimmed means that the body's records fields hold a private digest of
	// the batch headers instead of records. See Options.KeepRecords.
	Skimmed bool
}

// NoticeKind says what a Notice is about. More kinds may be added.
type NoticeKind uint8

// The kinds of notice.
const (
	// Opened comes when a connection is recognised as Kafka, before its
	// exchanges. Its mark is that of the connection's start.
	Opened NoticeKind = iota + 1
	// Closed ends every connection that was Opened, and also tells of others
	// that were seen from their start, which may be failures to reach a broker.
	Closed
	// Gap accounts for bytes that were not decoded.
	Gap
	// Unframed reports bytes that cannot be a Kafka frame.
	Unframed
	// Token is a raw SASL token, as they follow SaslHandshake v0.
	Token
	// Noted passes on a Note from the source.
	Noted
	// Ticked passes on the time.
	Ticked
	// Waiting tells, once, of a request that has had no answer for a second, or
	// for a second more than a Fetch allows. Its mark is that of the request.
	// Its Exchange still follows. On an encrypted connection it has no Request.
	Waiting
	// OutOfOrder reports a response that overtook the answer to Request.
	OutOfOrder
	// Abandoned reports that Request was begun, and followed by another.
	Abandoned
	// Turn reports one turn of a TLS connection that is not decrypted.
	Turn
	// HalfClosed is like Closed, for a client that has closed while its broker is
	// silent. The waiting requests may yet be answered, so their exchanges and
	// Closed follow. Request is the first of them.
	HalfClosed
	// ZooKeeperOpened is like Opened, for a connection that is ZooKeeper's.
	// ClientSpeaks is "zookeeper" or, between two servers, "zookeeper_quorum" or
	// "zookeeper_election". Conn.Broker is then the server.
	ZooKeeperOpened
	// ZooKeeperExchange has in Request the frames of an exchange with ZooKeeper.
	// They are not redacted.
	ZooKeeperExchange
)

// CutOff is the Cause of the gap left by a frame that was unfinished when its
// connection, or the capture, ended.
const CutOff Cause = "cut_off"

// Notice is anything that a Decoder finds besides exchanges.
type Notice struct {
	Kind NoticeKind
	// Conn is nil for what belongs to no connection.
	Conn *Conn
	At   Mark
	// FromBroker is the direction of a Gap, Unframed, Token or Note. For Closed it
	// says that the broker sent the first FIN or reset.
	FromBroker bool

	// Cause and Bytes describe a Gap, and Detail a Gap or Unframed.
	Cause  Cause
	Bytes  int64
	Detail string

	// Token is the content of a Token. It is a secret.
	Token []byte
	Note  Note
	// Began is the start of the connection, for a Note and for Closed.
	Began Mark
	// Request is what a Waiting, OutOfOrder or Abandoned notice is about, as an
	// Unanswered exchange. It may be kept.
	Request *Exchange
	// Opcode is that of a ZooKeeperExchange. It is -1000 or less for frames that
	// have none, such as the handshake.
	Opcode int32

	// RequestBytes and ResponseBytes count the application data of a TLS
	// connection that is not decrypted: in a Turn, in a turn that is Waiting,
	// or in all when it is Closed.
	RequestBytes, ResponseBytes int64
	// Latency runs from a Turn's last request byte to its first response byte.
	Latency time.Duration
	// Delivered and Undelivered are as in Exchange, for a turn that is Waiting.
	Delivered, Undelivered bool

	// The rest describes Closed.
	End End
	// Unanswered counts the requests that were still waiting.
	Unanswered int
	// Lossy is true if a gap may have hidden their responses.
	Lossy bool
	// Idle is the silence before the first of them, or else before the end.
	Idle time.Duration
	// ClientSpeaks and BrokerSpeaks are "kafka", "tls", "http", "sasl",
	// one of ZooKeeper's three, "unknown", or empty for a side that sent nothing.
	ClientSpeaks, BrokerSpeaks string
}
