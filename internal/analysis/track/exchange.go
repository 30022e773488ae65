package track

import (
	"cmp"
	"errors"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"

	"kafkatap/decode"
	"kafkatap/decode/event"
	"kafkatap/internal/analysis/identity"
	"kafkatap/internal/kafka"
	"kafkatap/internal/kafka/fetchsession"
	"kafkatap/internal/kafka/redact"
	"kafkatap/internal/kafka/render"
	"kafkatap/internal/kafka/schema"
)

// exchange is the exchange being tracked, and all that has been read from it.
type exchange struct {
	*decode.Exchange
	context
	conn *connection
	// session is what the connection is fetching.
	session *fetchsession.Session
	// now is the latest time seen on any connection.
	now    time.Time
	names  *names
	parser *decode.Parser

	Bodies
	clusterView
	// event is the exchange's own.
	event event.Event
	buffers
	grant
}

// clusterView is what an exchange says of its cluster.
type clusterView struct {
	// brokers is the cluster's list of its brokers, if the exchange has one.
	brokers []identity.Broker
	// expectedCluster is the id of the cluster that should have given that list, if another did.
	expectedCluster string
	// metadata is a Metadata response, which may have come from a cache.
	metadata *kmsg.MetadataResponse
}

// buffers are reused from one exchange to the next.
type buffers struct {
	topics, errorNames        []string
	partitions                []event.PartitionData
	advertised                []event.Advertised
	problems                  []problem
	requestView, responseView render.View
}

func (x *exchange) key() kmsg.Key { return kmsg.Key(x.APIKey) }

// cluster is the one that the exchange is with.
func (x *exchange) cluster() *identity.Cluster { return x.conn.peer.Cluster }

// succeeded is true if the response was read, and has no error at any depth.
func (x *exchange) succeeded() bool { return x.response.Exists() && !x.hasError }

func (x *exchange) start(decoded *decode.Exchange, conn *connection) {
	x.reset(decoded)
	x.conn = conn
	x.session = &conn.session

	at := &x.Response.At
	if x.Response.Size == 0 {
		at = &x.Request.At
	}
	conn.origin.ClientID = x.ClientID
	x.time = at.Time
	x.origin = conn.origin
	x.origin.Packet = at.Packet
	x.origin.File = at.File
	if x.Request.At.File == at.File {
		x.origin.RequestPacket = x.Request.At.Packet
	}
}

// reset forgets the last exchange, but not its time or origin.
func (x *exchange) reset(decoded *decode.Exchange) {
	x.Exchange = decoded
	x.Bodies = Bodies{}
	x.clusterView = clusterView{}
	x.event = event.Event{}
	x.topics = x.topics[:0]
	x.errorNames = x.errorNames[:0]
	x.partitions = x.partitions[:0]
	x.advertised = x.advertised[:0]
	x.problems = x.problems[:0]
	x.call = callOf(decoded)
}

func callOf(x *decode.Exchange) event.Call {
	call := event.Call{CorrelationID: event.Some(x.CorrelationID)}
	if x.Outcome != decode.RequestMissed {
		call.API = kafka.APIName(x.APIKey)
		call.APIKey = event.Some(x.APIKey)
		call.APIVersion = event.Some(x.APIVersion)
	}
	return call
}

func (x *exchange) checkBodies() {
	x.check(x.Exchange)
	x.event.TrailingBytes = x.trailingBytes
	if x.response.Exists() {
		x.event.ThrottleMillis = x.throttleMillis
	}
}

// parse returns the bodies as kmsg values, or nil for one that did not decode.
func parse[Q kmsg.Request, R kmsg.Response](x *exchange) (request Q, response R) {
	if !x.parsed {
		x.parse(x.Exchange, x.parser)
		x.event.TrailingBytes = x.trailingBytes
	}
	request, _ = x.parsedRequest.(Q)
	response, _ = x.parsedResponse.(R)
	return request, response
}

// describeSubject fills in what any request is about, from its fields' names.
func (x *exchange) describeSubject() {
	for member := range x.request.All() {
		switch member.Field.Name {
		case "group", "group_id", "member_id", "transactional_id":
			x.noteSubject(&x.event.Subject, member)
		case "topics":
			for item := range member.All() {
				if name := x.topicLabel(item); name != "" {
					x.topics = append(x.topics, name)
				}
			}
		}
	}
}

// complete adds to the exchange's event what every API has.
func (x *exchange) complete(options *Options) {
	if (x.hasError || options.Bodies) && !x.request.Exists() && !x.response.Exists() {
		x.checkBodies()
	}
	if x.hasError {
		x.findProblems()
	}
	e := &x.event
	e.Time = x.time
	e.Kind = event.Exchange
	e.Origin = x.origin
	e.Call = x.call
	e.Outcome = event.Outcome(x.Outcome)
	e.RequestBytes = int64(x.Request.Size)
	e.ResponseBytes = int64(x.Response.Size)
	if x.Outcome == decode.Answered {
		e.LatencyMillis = event.Millis(max(x.Response.At.Time.Sub(x.Request.At.Time), 0))
	}
	e.Topics = orNil(x.topics)
	e.Errors = orNil(x.errorNames)
	e.Partitions = orNil(x.partitions)
	e.Advertised = orNil(x.advertised)
	shortenNames(e)
	if options.Bodies && x.affordPrinting("bodies", printedBodies*x.bodyCost) {
		x.attachBodies()
	}
	if options.Frames && x.affordPrinting("frames", printedBytes*(len(x.Request.Raw)+len(x.Response.Raw))) {
		x.attachFrames(options.Records != nil)
	}
}

func orNil[T any](list []T) []T {
	if len(list) == 0 {
		return nil
	}
	return list
}

func (x *exchange) attachBodies() {
	if x.request.Exists() {
		x.requestView = render.View{Value: x.request, Skimmed: x.Request.Skimmed, TopicName: x.names.topicName}
		x.event.Request.View = &x.requestView
	}
	if x.response.Exists() {
		x.responseView = render.View{Value: x.response, Skimmed: x.Response.Skimmed, Request: x.request, APIKey: x.APIKey, Scrubber: x.scrubber(), TopicName: x.names.topicName}
		x.event.Response.View = &x.responseView
	}
}

// scrubber cleans the error messages of the APIs that set configs.
func (x *exchange) scrubber() redact.Scrubber {
	return redact.ScrubberFor(x.APIKey, x.request)
}

func (x *exchange) reportThrottle() {
	if x.event.ThrottleMillis.Value > 0 {
		e := x.begin(event.Throttle, event.Warn)
		e.ThrottleMillis = x.event.ThrottleMillis
		e.Topics = x.event.Topics
		x.send()
	}
}

func (x *exchange) reportUndecoded() {
	err := cmp.Or(x.requestErr, x.responseErr)
	if err == nil {
		return
	}
	e := x.begin(event.Undecoded, event.Warn)
	e.Reason = err.Error()
	if kafka.IsVendorKey(x.APIKey) {
		e.Level = event.Info
		e.Reason = "the API is a vendor's own, and not part of Apache Kafka"
	}
	side := "request"
	if x.requestErr != nil {
		e.RequestHex = x.event.RequestHex
	} else {
		side = "response"
		e.ResponseHex = x.event.ResponseHex
	}
	if malformed, ok := errors.AsType[*schema.Error](err); ok {
		e.Reason = "the " + side + " is malformed: " + e.Reason
		e.Field = malformed.Field
		e.FrameOffset = event.Some(int64(malformed.Offset))
	}
	x.send()
}
