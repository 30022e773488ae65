package track

import (
	"cmp"
	"errors"

	"github.com/twmb/franz-go/pkg/kmsg"

	"kafkatap/decode"
	"kafkatap/decode/event"
	"kafkatap/internal/kafka"
	"kafkatap/internal/kafka/redact"
	"kafkatap/internal/kafka/render"
	"kafkatap/internal/kafka/schema"
	"kafkatap/internal/kafka/wire"
)

// call is the exchange being tracked.
type call struct {
	*decode.Exchange
	conn *connection
	// request and response are zero unless they decoded.
	request, response     schema.Value
	requestErr, answerErr error
	hasError              bool

	// event is the exchange's own. It is pending until its handler has filled
	// it in, which is when the handler begins any other event, or returns.
	event   event.Event
	pending bool
	buffers
}

// buffers are reused from one exchange to the next.
type buffers struct {
	topics, errorNames        []string
	partitions                []event.PartitionData
	advertised                []event.Advertised
	problems                  []problem
	requestView, responseView render.View
}

// handlers draw events from the APIs that reveal more than errors. They are
// called only when the request decoded.
var handlers [kafka.MaxKey + 1]func(*Tracker)

func init() {
	for key, handler := range map[kmsg.Key]func(*Tracker){
		kmsg.ListOffsets: (*Tracker).listOffsets, kmsg.ShareFetch: (*Tracker).shareFetch,
		kmsg.Metadata: (*Tracker).metadata, kmsg.DescribeCluster: (*Tracker).describeCluster,
		kmsg.DescribeTopicPartitions: (*Tracker).describeTopicPartitions, kmsg.ListPartitionReassignments: (*Tracker).listReassignments,
		kmsg.ApiVersions: (*Tracker).apiVersions, kmsg.SASLHandshake: (*Tracker).saslHandshake, kmsg.SASLAuthenticate: (*Tracker).saslAuthenticate,
		kmsg.FindCoordinator: (*Tracker).findCoordinator, kmsg.EndTxn: (*Tracker).endTransaction,
		kmsg.OffsetCommit: (*Tracker).offsetCommit, kmsg.TxnOffsetCommit: (*Tracker).offsetCommit, kmsg.OffsetFetch: (*Tracker).offsetFetch,
		kmsg.DescribeShareGroupOffsets: (*Tracker).offsetFetch,
		kmsg.JoinGroup:                 (*Tracker).joinGroup, kmsg.SyncGroup: (*Tracker).syncGroup, kmsg.Heartbeat: (*Tracker).heartbeat, kmsg.LeaveGroup: (*Tracker).leaveGroup,
		kmsg.ConsumerGroupHeartbeat: (*Tracker).groupHeartbeat, kmsg.ShareGroupHeartbeat: (*Tracker).groupHeartbeat, kmsg.StreamsGroupHeartbeat: (*Tracker).groupHeartbeat,
		kmsg.DescribeGroups: (*Tracker).describeGroups, kmsg.ConsumerGroupDescribe: (*Tracker).describeGroups,
		kmsg.ShareGroupDescribe: (*Tracker).describeGroups, kmsg.StreamsGroupDescribe: (*Tracker).describeGroups,
		kmsg.LeaderAndISR: (*Tracker).leaderAndISR, kmsg.StopReplica: (*Tracker).stopReplica,
		kmsg.UpdateMetadata: (*Tracker).updateMetadata, kmsg.ControlledShutdown: (*Tracker).controlledShutdown,
		kmsg.Vote: (*Tracker).vote, kmsg.BeginQuorumEpoch: (*Tracker).beginQuorumEpoch, kmsg.DescribeQuorum: (*Tracker).describeQuorum,
		kmsg.BrokerRegistration: (*Tracker).brokerRegistration, kmsg.BrokerHeartbeat: (*Tracker).brokerHeartbeat,
		kmsg.AlterPartition: (*Tracker).alterPartition, kmsg.Envelope: (*Tracker).envelope,
	} {
		handlers[key] = handler
	}
	for key := range adminActions {
		handlers[key] = (*Tracker).admin
	}
}

// Exchange tracks one exchange.
func (t *Tracker) Exchange(x *decode.Exchange) {
	c := &t.call
	t.startCall(x)
	switch key := kmsg.Key(x.APIKey); {
	case x.Outcome == decode.RequestMissed:
	case key == kmsg.Produce:
		t.produce()
	case key == kmsg.Fetch:
		t.fetch()
	default:
		c.checkBodies()
		t.describeRequest(c.request)
		if c.request.Exists() && handlers[key] != nil {
			handlers[key](t)
		} else if key == kmsg.ApiVersions {
			t.apiVersions()
		}
	}
	if c.pending {
		t.sendExchange()
	}
	if t.options.Records != nil {
		t.reportRecords()
	}
}

func (t *Tracker) startCall(x *decode.Exchange) {
	c := &t.call
	conn := t.connection(x.Conn)
	c.conn = conn
	c.reset(x)

	at := &x.Response.At
	if x.Response.Size == 0 {
		at = &x.Request.At
	}
	if at.Time.After(t.now) {
		t.now = at.Time
	}
	conn.origin.ClientID = x.ClientID
	s := &t.scene
	s.time = at.Time
	s.origin = conn.origin
	s.call = event.Call{CorrelationID: event.Some(x.CorrelationID)}
	s.origin.Packet = at.Packet
	s.origin.File = at.File
	if x.Request.At.File == at.File {
		s.origin.RequestPacket = x.Request.At.Packet
	}
	if x.Outcome != decode.RequestMissed {
		s.call.API = kafka.APIName(x.APIKey)
		s.call.APIKey = event.Some(x.APIKey)
		s.call.APIVersion = event.Some(x.APIVersion)
	}
	if len(conn.injected) > 0 {
		s.call.Injected = conn.injected[x.CorrelationID]
		delete(conn.injected, x.CorrelationID)
	}
	switch {
	case x.Outcome == decode.Answered:
		conn.firstUnanswered.API = ""
		if key := kmsg.Key(x.APIKey); conn.login.inTokens && key != kmsg.SASLAuthenticate && key != kmsg.SASLHandshake {
			t.acceptLogin(conn)
		}
	case x.Outcome == decode.Unanswered && conn.firstUnanswered.API == "":
		conn.firstUnanswered = s.call
	}
	c.pending = true
}

func (c *call) reset(x *decode.Exchange) {
	c.Exchange = x
	c.request = schema.Value{}
	c.response = schema.Value{}
	c.requestErr = nil
	c.answerErr = nil
	c.hasError = false
	c.topics = c.topics[:0]
	c.errorNames = c.errorNames[:0]
	c.partitions = c.partitions[:0]
	c.advertised = c.advertised[:0]
	c.problems = c.problems[:0]
	c.event = event.Event{}
}

// relocate brings the scene up to date with what was just learnt of its broker.
func (t *Tracker) relocate() {
	conn := t.call.conn
	t.refresh(conn)
	t.scene.origin.ClusterID = conn.origin.ClusterID
	t.scene.origin.BrokerID = conn.origin.BrokerID
}

func (c *call) requestBody() wire.Body {
	b := wire.RequestBody(c.Request.Raw, c.Request.HeaderSize, c.APIKey, c.APIVersion)
	b.Skimmed = c.Request.Skimmed
	return b
}

func (c *call) responseBody() wire.Body {
	b := wire.ResponseBody(c.Response.Raw, c.Response.HeaderSize, c.APIKey, c.APIVersion)
	b.Skimmed = c.Response.Skimmed
	return b
}

func (c *call) checkBodies() {
	if c.Outcome != decode.RequestMissed && !c.Request.Partial {
		b := c.requestBody()
		_, c.requestErr = b.Check()
		if c.requestErr == nil {
			c.request = b.Root()
		}
	}
	if c.Outcome == decode.Answered && !c.Response.Partial {
		b := c.responseBody()
		summary, err := b.Check()
		c.answerErr = err
		if err == nil {
			c.response = b.Root()
			c.hasError = summary.HasError
			c.event.ThrottleMillis = event.Opt[int32]{Value: summary.ThrottleMillis, Known: summary.HasThrottle}
		}
	}
}

// parse returns the bodies as kmsg values, or nil for one that did not decode.
func parse[Q kmsg.Request, R kmsg.Response](t *Tracker) (request Q, response R) {
	c := &t.call
	if m, err := t.parser.Request(c.Exchange); err == nil {
		request, _ = m.(Q)
	} else if !errors.Is(err, decode.ErrNoBody) {
		c.requestErr = err
	}
	if m, err := t.parser.Response(c.Exchange); err == nil {
		response, _ = m.(R)
	} else if !errors.Is(err, decode.ErrNoBody) {
		c.answerErr = err
	}
	return request, response
}

// describeRequest fills in what any request is about, from its fields' names.
func (t *Tracker) describeRequest(request schema.Value) {
	c := &t.call
	for member := range request.All() {
		switch member.Field.Name {
		case "group", "group_id", "member_id", "transactional_id":
			t.noteSubject(&c.event.Subject, member)
		case "topics":
			for item := range member.All() {
				if name := t.topicLabel(item); name != "" {
					c.topics = append(c.topics, name)
				}
			}
		}
	}
}

// sendExchange sends the exchange's event, and those that any API can give.
func (t *Tracker) sendExchange() {
	c := &t.call
	c.pending = false
	if (c.hasError || t.options.Bodies) && !c.request.Exists() && !c.response.Exists() {
		c.checkBodies()
	}
	if c.hasError {
		t.findProblems()
	}
	e := &c.event
	e.Time = t.scene.time
	e.Kind = event.Exchange
	e.Origin = t.scene.origin
	e.Call = t.scene.call
	e.Outcome = event.Outcome(c.Outcome)
	e.RequestBytes = int64(c.Request.Size)
	e.ResponseBytes = int64(c.Response.Size)
	if c.Outcome == decode.Answered {
		e.LatencyMillis = event.Millis(max(c.Response.At.Time.Sub(c.Request.At.Time), 0))
	}
	e.Topics = orNil(c.topics)
	e.Errors = orNil(c.errorNames)
	e.Partitions = orNil(c.partitions)
	e.Advertised = orNil(c.advertised)
	if t.options.Bodies {
		t.attachBodies()
	}
	if t.options.Frames {
		t.attachFrames()
	}
	t.out.Event(e)

	t.reportUndecoded()
	t.reportProblems()
	if e.ThrottleMillis.Value > 0 {
		e := t.begin(event.Throttle, event.Warn)
		e.ThrottleMillis = c.event.ThrottleMillis
		e.Topics = c.event.Topics
		t.send()
	}
}

func orNil[T any](list []T) []T {
	if len(list) == 0 {
		return nil
	}
	return list
}

func (t *Tracker) attachBodies() {
	c := &t.call
	if c.request.Exists() {
		c.requestView = render.View{Value: c.request, Skimmed: c.Request.Skimmed, TopicName: t.TopicName}
		c.event.Request.View = &c.requestView
	}
	if c.response.Exists() {
		c.responseView = render.View{Value: c.response, Skimmed: c.Response.Skimmed, Request: c.request, Scrubber: c.scrubber(), TopicName: t.TopicName}
		c.event.Response.View = &c.responseView
	}
}

// scrubber cleans the error messages of the APIs that set configs.
func (c *call) scrubber() redact.Scrubber {
	return redact.ScrubberFor(c.APIKey, c.request)
}

func (t *Tracker) reportUndecoded() {
	c := &t.call
	err := cmp.Or(c.requestErr, c.answerErr)
	if err == nil {
		return
	}
	e := t.begin(event.Undecoded, event.Warn)
	e.Reason = err.Error()
	if c.requestErr != nil {
		e.RequestHex = c.event.RequestHex
	} else {
		e.ResponseHex = c.event.ResponseHex
	}
	if malformed, ok := errors.AsType[*schema.Error](err); ok {
		side := "request"
		if c.requestErr == nil {
			side = "response"
		}
		e.Reason = "the " + side + " is malformed: " + e.Reason
		e.Field = malformed.Field
		e.FrameOffset = event.Some(int64(malformed.Offset))
	}
	t.send()
}
