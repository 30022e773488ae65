package diagnose

import (
	"fmt"

	"kafkatap/decode/event"
	"kafkatap/internal/analysis/progress"
	"kafkatap/internal/kafka"
	"kafkatap/internal/text"
)

var unexplainedKind = register[unexplained](kind{
	name: "unexplained", level: event.Warn,
	when: "A client is hurt, and no other detector knows why. It says what the client met. It cannot be switched off.",
})

type unexplained struct{ base }

type generalFinding struct{ finding }

// cover gives an impact the finding of all who met the same.
func (x *unexplained) cover(i *progress.Impact, s *progress.Sign) *finding {
	subject := fmt.Sprint(s.Symptom, " ", s.Code)
	switch {
	case x.raisedCount[x.kind] >= x.Limits.Findings.Most-1:
		subject = "the rest"
	case s.Symptom >= progress.Unsent:
		subject += " " + i.Client.Family.Name()
	case s.Symptom != progress.Refused && s.Broker != nil:
		subject += " " + s.Broker.Name()
	}
	g := openFor[generalFinding](&x.base, subject, i, s)
	g.clients.add(i.Client.Name())
	g.cite(s.Place)
	if g.id == "" {
		g.admit()
	}
	return &g.finding
}

func (g *generalFinding) describe() (msg, advice string) {
	msg = sentences(g.observation(), g.brokerSaid(), "The cause is not in the traffic")
	if g.sign.Symptom == progress.Unsent {
		return msg, "Look on the client's host for a lost network, a long garbage collection or a stopped process. A capture there shows whether it tried to send."
	}
	if g.sign.Symptom >= progress.Joining {
		return msg, "Read the application's log from just before this began, and take a thread dump if it goes on."
	}
	return msg, "Read the logs of the client and of that broker from just before this began. A capture on the broker's host shows what the broker itself waited for."
}

// observation says what the sign showed, and no more.
func (g *generalFinding) observation() string {
	s := g.sign
	broker := g.origin.BrokerName()
	who := g.clients.String()
	where := g.about.PartitionName()
	switch s.Symptom {
	case progress.Waiting:
		return fmt.Sprintf("%s waited for %s to answer %s", who, broker, when(s.Conn != nil && s.Conn.Encrypted, "encrypted ")+requestsOf(s))
	case progress.Refused:
		return fmt.Sprintf("%s answered %s of %s with %s, %s", capital(broker), requestsOf(s), who, errorWithMeaning(s.Code), times(s.Count))
	case progress.HungUp:
		return fmt.Sprintf("%s hung up on %s%s", capital(broker), who, when(s.API.Known, " instead of answering "+kafka.APIName(s.API.Value)))
	case progress.DialFailed:
		return fmt.Sprintf("Attempts of %s to connect to %s %s", who, broker, failedHow(s.Message, 2))
	case progress.LoginRefused:
		return fmt.Sprintf("%s refused the login of %s", capital(broker), who)
	case progress.WrongProtocol:
		return fmt.Sprintf("%s and %s spoke different protocols", who, broker)
	case progress.Throttled:
		return fmt.Sprintf("%s told %s to wait", capital(broker), who)
	case progress.NotArriving:
		return who + " was told where its leaders are, and never went there"
	case progress.Unsent:
		return fmt.Sprintf("Nothing came from %s for %s, and then records that were made in that time: they had waited in the client", who, where)
	case progress.Joining:
		return who + " waited to join its group"
	case progress.Held:
		return fmt.Sprintf("%s stood at offset %d of %s, which is the last stable one", who, s.Offset, where)
	case progress.Unreplicated:
		return fmt.Sprintf("%s was not sent the newest records of %s", who, where)
	case progress.Empty:
		return fmt.Sprintf("%s was behind on %s, and its fetches returned nothing new", who, where)
	case progress.NotFetching:
		return who + " did not fetch, though records waited"
	case progress.NotCommitting:
		return who + " fetched records and did not commit them"
	case progress.Vacated:
		return who + " left its partitions, and nobody took them over"
	case progress.Unassigned:
		return "Nobody in the group of " + who + " was given " + where
	case progress.Repeating:
		return fmt.Sprintf("%s went back to offset %d %s", who, s.Offset, times(s.Count))
	}
	return fmt.Sprintf("%s went from offset %d to %d, which is %s apart", who, s.Offset, s.Target, text.Counted(max(s.Target-s.Offset, s.Offset-s.Target), "record"))
}
