// Package diagnose turns events into findings.
//
// It is policy: each kind of finding has a file with its threshold, the reason
// for it and its sentences. It works on events alone and reads no clock, so the
// same events always give the same findings.
package diagnose

import (
	"time"

	"kafkatap/decode/event"
)

// instant is a time as its distance from the Unix epoch, and 0 is never. It is
// cheaper to store and compare than a time.Time.
type instant = time.Duration

// reviewInterval is how often open cases are looked at.
const reviewInterval = 250 * time.Millisecond

// diagnoser follows the events of one source.
type diagnoser struct {
	out event.Consumer
	tap string
	// at is the time of the current event, and now the latest one seen.
	at, now         instant
	reviewed, swept instant
	// ending is true in the last review, when waiting would show no more.
	ending bool
	docket
	memory
}

// New returns a consumer that passes every event on to out, with findings
// among them. A finding is sent when it is established, and again under the
// same id when it is resolved or, if it has changed, at the end.
func New(out event.Consumer) event.Consumer {
	return &diagnoser{out: out, docket: newDocket(), memory: newMemory()}
}

// Event implements event.Consumer.
func (d *diagnoser) Event(e *event.Event) {
	if e.Kind == event.Finding {
		d.out.Event(e)
		return
	}
	d.at = instant(e.Time.UnixNano())
	if d.at > d.now {
		// Saved events come without ticks.
		d.now = d.at
		if d.now-d.reviewed > 4*reviewInterval {
			d.advance()
		}
	}
	d.out.Event(e)
	if e.Kind == event.Exchange {
		d.exchange(e, d.conn(e))
	} else {
		d.dispatch(e)
	}
}

// Tick implements event.Consumer.
func (d *diagnoser) Tick(now time.Time) {
	d.now = instant(now.UnixNano())
	if (d.now - d.reviewed).Abs() >= reviewInterval {
		d.advance()
	}
	d.out.Tick(now)
}

// End implements event.Consumer.
func (d *diagnoser) End() {
	d.ending = true
	d.review()
	for _, i := range d.cases {
		d.update(i)
	}
	d.out.End()
}

func (d *diagnoser) advance() {
	d.reviewed = d.now
	d.review()
	if (d.now - d.swept).Abs() >= sweepInterval {
		d.swept = d.now
		d.sweep()
	}
}

// waited reports whether a wait that began at since is over.
func (d *diagnoser) waited(since instant, patience time.Duration) bool {
	return d.ending || d.now-since >= patience
}

func (d *diagnoser) dispatch(e *event.Event) {
	switch e.Kind {
	case event.OffsetCommit:
		d.offsetCommitted(e, d.conn(e))
	case event.ConnectionOpen:
		d.connectionOpened(e)
	case event.ConnectionClose:
		d.connectionClosed(e)
	case event.ConnectionFailed:
		d.dialFailed(e)
	case event.VersionNegotiation:
		d.negotiated(e, d.conn(e))
	case event.APIError:
		d.apiError(e, d.conn(e))
	case event.LeaderChange:
		d.leaderChanged(e)
	case event.ISRChange, event.PartitionState:
		d.replicasSeen(e)
	case event.BrokerChange:
		d.brokerChanged(e)
	case event.ControllerChange:
		d.controllerChanged(e)
	case event.Vote:
		d.cluster(e).voted = d.at
	case event.TopicState:
		d.topicSeen(e)
	case event.Rebalance:
		d.rebalanced(e)
	case event.MemberLeft:
		d.memberLeft(e)
	case event.Auth:
		d.authenticated(e, d.conn(e))
	case event.Throttle:
		d.throttled(e, d.conn(e))
	case event.ProtocolMismatch:
		d.mismatched(e)
	case event.Gap:
		if e.Level >= event.Warn {
			d.lost(e)
		}
	}
}

// exchange is the hot path: a successful one only counts and compares.
func (d *diagnoser) exchange(e *event.Event, c *conn) {
	if !e.LatencyMillis.Known {
		d.notAnswered(e, c)
		return
	}
	key := e.APIKey.Value
	latency := millis(e.LatencyMillis.Value)
	if !c.answered {
		d.firstAnswer(c)
	}
	c.cluster.answered, c.listener.answered, c.listener.dropped = d.at, d.at, 0
	c.failed = c.failed || len(e.Errors) > 0 && key != apiVersions
	if !c.working && key != apiVersions {
		d.firstRequest(key, c)
	}
	if c.client.seeking != nil {
		d.followSeeker(e, c)
	}
	if tooOld(key, e.APIVersion.Value) {
		d.oldVersionAnswered(e, c)
	}
	switch key {
	case produce:
		d.timeAnswer(e, c, latency)
		d.produced(e, c, latency)
	case fetch:
		c.heldUntil = d.at
		d.fetched(e, c, latency)
	case shareFetch, joinGroup, syncGroup:
		c.heldUntil = d.at
	case heartbeat, consumerGroupHeartbeat:
		d.timeAnswer(e, c, latency)
	case offsetCommit:
		d.timeAnswer(e, c, latency)
		d.countCommit(e, c)
	case listOffsets:
		d.noteEnds(e, c, false)
	case metadata:
		d.timeAnswer(e, c, latency)
		d.metadataAnswered(e, c)
	case initProducerID:
		d.producerStarted(e, c)
	}
}

func (d *diagnoser) produced(e *event.Event, c *conn, latency time.Duration) {
	d.noteEnds(e, c, true)
	if len(e.Errors) > 0 || len(c.client.stalls) > 0 {
		d.followStalls(e, c, true, latency)
	}
	if latency >= noticeableStall {
		d.heldUp(c.cluster, delay{who: e.ClientName(), write: true, length: latency})
	}
	d.countBatch(e, c)
}

func (d *diagnoser) fetched(e *event.Event, c *conn, latency time.Duration) {
	d.noteEnds(e, c, false)
	if (len(e.Errors) > 0 || len(c.client.stalls) > 0) && !e.ReplicaID.Known {
		d.followStalls(e, c, false, latency)
	}
}

func (d *diagnoser) metadataAnswered(e *event.Event, c *conn) {
	d.advertised(e, c)
	d.stillListed(e, c.cluster)
	d.confirmReplicas(e, c.cluster)
	d.topicsExist(e, c.cluster)
	d.countMetadata(e, c)
}

func (d *diagnoser) apiError(e *event.Event, c *conn) {
	switch e.ErrorCode.Value {
	case unknownTopicOrPartition, unknownTopicID:
		d.topicUnknown(e, c)
	case topicAuthorizationFailed, groupAuthorizationFailed, clusterAuthorizationFailed, transactionalIDAuthorizationFailed, tokenAuthorizationFailed:
		d.denied(e, c)
	case unsupportedVersionError:
		d.versionRefused(e, c)
	case invalidProducerEpoch, producerFencedError:
		d.fenced(e, c)
	case rebootstrapRequired:
		d.wrongBroker(e, c)
	default:
		d.explainRejection(e, c)
	}
}
