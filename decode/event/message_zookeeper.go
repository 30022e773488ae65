package event

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"kafkatap/internal/text"
)

// actor is who sent a request: a session's owner, a client id or an address.
func (e *Event) actor() string { return cmp.Or(e.Owner, e.ClientName()) }

// peer is the other end.
func (e *Event) peer() string {
	if e.Source == SourceZooKeeper {
		return "ZooKeeper" + parenthesis(e.Server)
	}
	return e.BrokerName()
}

func (e *Event) zooKeeperConnectionMessage() string {
	switch {
	case e.ClientSpeaks == SpeaksZooKeeperQuorum:
		return e.Client + " and " + e.Server + " are ZooKeeper servers that replicate; this is not decoded"
	case e.ClientSpeaks == SpeaksZooKeeperElection:
		return e.Client + " and " + e.Server + " are ZooKeeper servers that elect a leader; this is not decoded"
	case e.JoinedLate:
		return e.Client + " was already connected to " + e.peer()
	}
	return e.Client + " connected to " + e.peer()
}

func (e *Event) zooKeeperExchangeMessage() string {
	switch {
	case e.Trigger != "":
		return "the watch of " + e.actor() + " on " + e.Path + " fired: " + e.Trigger
	case e.Outcome == OutcomeRequestMissed:
		return e.actor() + " got a reply from ZooKeeper to a request that was not captured" + parenthesis(e.Op) + afterColon(e.Error)
	case e.RequestBytes == 0:
		return e.actor() + " could not reach " + e.peer() + afterColon(e.Reason)
	}
	// These are at info because they end an admin action.
	if e.Level == Info && (e.Op == "delete" || len(e.Parts) > 0 && e.Parts[len(e.Parts)-1].Op == "delete") {
		return e.actor() + " finished " + e.finishedAction() + ", and deleted " + e.Path
	}
	sentence := e.actor() + " sent " + strings.TrimSpace(e.Op+" "+e.Path)
	if len(e.Parts) > 1 {
		sentence += " (" + text.Counted(len(e.Parts), "part") + ")"
	}
	sentence += " to ZooKeeper: "
	if !e.LatencyMillis.Known {
		return sentence + string(e.Outcome)
	}
	return sentence + fmt.Sprintf("%s in %.1f ms", cmp.Or(e.Error, "answered"), e.LatencyMillis.Value) + parenthesis(e.Reason)
}

func (e *Event) finishedAction() string {
	switch {
	case e.Topic != "":
		return "the deletion of topic " + e.Topic
	case strings.HasSuffix(e.Path, "/reassign_partitions"):
		return "the reassignment"
	}
	return "the election of preferred leaders"
}

func (e *Event) sessionMessage() string {
	session := strings.TrimSpace("ZooKeeper session " + e.SessionID)
	timeout := ""
	if e.TimeoutMillis.Known {
		timeout = "timeout " + text.Duration(time.Duration(e.TimeoutMillis.Value)*time.Millisecond)
	}
	if e.Estimated {
		timeout = strings.Replace(timeout, " ", " about ", 1)
	}
	switch e.State {
	case StateOpened:
		return e.actor() + " opened " + session + parenthesis(timeout)
	case StateMoved:
		return e.actor() + " resumed " + session + " at " + e.Server
	case StateClosed:
		return e.actor() + " closed its " + session
	case StateRefused:
		return e.actor() + " came back, and was told that its " + session + " had expired"
	case StateDisconnected:
		closer := "the client"
		if e.ClosedBy == PartyBroker {
			closer = "the server"
		}
		return "the " + session + " of " + e.actor() + " lost its connection, which " + closer + " closed"
	case StateExpired:
		silence := ""
		if e.IdleMillis.Known {
			silence = " after " + text.Millis(e.IdleMillis.Value) + " of silence"
		}
		return "the " + session + " of " + e.actor() + " expired" + silence + parenthesis(timeout) + afterColon(e.Reason)
	}
	return e.actor() + " has a " + session + parenthesis(timeout)
}
