package event

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"kafkatap/internal/text"
)

// Message returns one plain sentence that stands alone. It holds text from the
// wire, which whoever shows it must neutralise.
func (e *Event) Message() string {
	if e.Msg != "" {
		return e.Msg
	}
	switch e.Kind {
	case Exchange:
		return string(e.appendExchange(make([]byte, 0, 160)))
	case ConnectionOpen:
		if e.JoinedLate {
			return e.Client + " was already connected to " + e.BrokerName()
		}
		return e.Client + " connected to " + e.BrokerName()
	case ConnectionClose:
		return e.closeMessage()
	case ConnectionFailed:
		return e.failureMessage()
	case VersionNegotiation:
		return e.negotiationMessage()
	case LeaderError, APIError:
		return e.errorMessage()
	case Auth:
		return e.authMessage()
	case Throttle:
		return fmt.Sprintf("%s throttled %s for %d ms after %s", e.BrokerName(), e.ClientName(), e.ThrottleMillis.Value, e.API)
	case TLS:
		return e.tlsMessage()
	case ProtocolMismatch:
		return e.mismatchMessage()
	case Gap:
		return e.gapMessage()
	case Undecoded:
		return fmt.Sprintf("%s between %s and %s was not decoded: %s", cmp.Or(e.call(), e.Op, "a frame"), e.actor(), e.peer(), e.Reason)
	case RequestWaiting:
		return e.waitingMessage()
	case EncryptedExchange:
		return e.encryptedExchangeMessage()
	case Network:
		return e.networkMessage()
	case ProtocolViolation:
		return e.violationMessage()
	case ZooKeeperConnection:
		return e.zooKeeperConnectionMessage()
	case ZooKeeperExchange:
		return e.zooKeeperExchangeMessage()
	case ZooKeeperSession:
		return e.sessionMessage()
	case Record:
		return e.recordMessage()
	case Trace:
		return e.traceMessage()
	case Fault:
		return fmt.Sprintf("injected %s between %s and %s: %s", e.Fault, e.ClientName(), e.BrokerName(), e.Reason)
	}
	return e.clusterMessage()
}

// ClientName is the client id, or else the address.
func (o *Origin) ClientName() string {
	// Brokers and controllers use their bare node id as a client id.
	if id := o.ClientID; id != "" && id[0] <= '9' && strings.Trim(id, "0123456789") == "" {
		return "node " + id
	}
	return cmp.Or(o.ClientID, o.Client, "a client")
}

// BrokerName is "broker 1", or else the address.
func (o *Origin) BrokerName() string {
	if o.BrokerID.Known {
		return "broker " + strconv.Itoa(int(o.BrokerID.Value))
	}
	return cmp.Or(o.Broker, "a broker")
}

// PartitionName is "orders-0", the topic alone, or empty. A topic without a
// known name goes by its id.
func (s *Subject) PartitionName() string {
	topic := cmp.Or(s.Topic, s.TopicID)
	if topic == "" || !s.Partition.Known {
		return topic
	}
	return topic + "-" + strconv.Itoa(int(s.Partition.Value))
}

func (e *Event) call() string {
	if e.API == "" {
		return ""
	}
	return e.API + " v" + strconv.Itoa(int(e.APIVersion.Value))
}

// appendExchange avoids fmt, because -v prints millions of these.
func (e *Event) appendExchange(b []byte) []byte {
	b = append(b, e.ClientName()...)
	if e.API == "" {
		return append(append(append(b, " got a response from "...), e.BrokerName()...), " to a request that was not captured"...)
	}
	b = append(append(append(b, " sent "...), e.API...), " v"...)
	b = append(strconv.AppendInt(b, int64(e.APIVersion.Value), 10), " to "...)
	if e.BrokerID.Known {
		b = strconv.AppendInt(append(b, "broker "...), int64(e.BrokerID.Value), 10)
	} else {
		b = append(b, e.Broker...)
	}
	switch {
	case e.Group != "":
		b = append(append(b, " for group "...), e.Group...)
	case e.API == "Fetch" && len(e.Partitions) > 0:
		b = e.appendFetched(b)
	case len(e.Topics) > 0:
		b = append(append(b, " for "...), e.Topics[0]...)
		if len(e.Topics) > 1 {
			b = append(strconv.AppendInt(append(b, " and "...), int64(len(e.Topics)-1), 10), " more"...)
		}
	}
	b = append(b, ": "...)
	if e.Partial {
		b = append(b, "only the start of "+text.Counted(e.RequestBytes, "byte")+", "...)
	}
	if e.TrailingBytes > 0 {
		b = append(b, text.Counted(e.TrailingBytes, "byte")+" after the body, "...)
	}
	if e.Records.Known {
		b = append(strconv.AppendInt(b, e.Records.Value, 10), " record"...)
		if e.Records.Value != 1 {
			b = append(b, 's')
		}
		b = append(b, ", "...)
	}
	switch {
	case e.Outcome == OutcomeNoResponseExpected:
		return append(b, "no response expected"...)
	case !e.LatencyMillis.Known:
		return append(b, e.Outcome...)
	case len(e.Errors) > 0:
		b = append(b, strings.Join(e.Errors, ", ")...)
	default:
		b = append(b, "answered"...)
	}
	tenths := int64(max(e.LatencyMillis.Value, 0)*10 + 0.5)
	b = strconv.AppendInt(append(b, " in "...), tenths/10, 10)
	return append(append(b, '.', byte('0'+tenths%10)), " ms"...)
}

// appendFetched names one partition of a Fetch: the first with an error, or
// else with records.
func (e *Event) appendFetched(b []byte) []byte {
	i := slices.IndexFunc(e.Partitions, func(p PartitionData) bool { return p.ErrorCode != 0 })
	if i < 0 {
		i = slices.IndexFunc(e.Partitions, func(p PartitionData) bool { return p.Records > 0 })
	}
	p := &e.Partitions[max(i, 0)]
	b = append(append(b, " for "...), cmp.Or(p.Topic, p.TopicID)...)
	b = strconv.AppendInt(append(b, '-'), int64(p.Partition), 10)
	if p.Offset.Known {
		b = strconv.AppendInt(append(b, " at offset "...), p.Offset.Value, 10)
	}
	if len(e.Partitions) > 1 {
		b = strconv.AppendInt(append(b, " and "...), int64(len(e.Partitions)-1), 10)
		b = append(b, " more"...)
	}
	return b
}

func (e *Event) closeMessage() string {
	verb := " closed "
	if e.Reset.Value {
		verb = " reset "
	}
	var sentence string
	switch e.ClosedBy {
	case PartyClient:
		sentence = e.ClientName() + verb + "its connection to " + e.BrokerName()
	case PartyBroker:
		sentence = e.BrokerName() + verb + "the connection of " + e.ClientName()
	default:
		sentence = "stopped watching the connection of " + e.ClientName() + " to " + e.BrokerName()
	}
	if e.Unanswered.Value > 0 {
		sentence += " with " + text.Counted(e.Unanswered.Value, "request") + " unanswered"
	}
	if e.API != "" {
		sentence += " (" + e.call() + ")"
	}
	return sentence
}

func (e *Event) failureMessage() string {
	target := e.BrokerName()
	if e.BrokerID.Known || e.Broker == "" {
		target += " at " + cmp.Or(e.Host, e.Broker)
	}
	why := map[string]string{
		ReasonRefused: "the connection was refused", ReasonTimeout: "it did not answer",
		ReasonDNS: "its name does not resolve", ReasonTLS: "the TLS handshake failed",
	}[e.Reason]
	if e.Reason != ReasonRefused {
		why += parenthesis(e.handshakeDetail())
	}
	// Only a connection that the proxy makes for itself has no client.
	return cmp.Or(e.ClientID, e.Client, "kafkatap") + " could not reach " + target + ": " + why
}

func (e *Event) negotiationMessage() string {
	client := e.ClientName() + parenthesis(strings.TrimSpace(e.Software+" "+e.SoftwareVersion))
	broker := e.BrokerName()
	if e.BrokerRelease != "" {
		broker += " (about Kafka " + e.BrokerRelease + ")"
	}
	switch {
	case e.Error != "":
		return fmt.Sprintf("%s offered ApiVersions v%d, which %s refused, and did not try again", client, e.RequestedVersion.Value, broker)
	case e.Downgraded.Value:
		return fmt.Sprintf("%s stepped down from ApiVersions v%d to v%d for %s", client, e.RequestedVersion.Value, e.APIVersion.Value, broker)
	}
	return fmt.Sprintf("%s negotiated with %s on ApiVersions v%d", client, broker, e.APIVersion.Value)
}

func (e *Event) errorMessage() string {
	sentence := e.BrokerName() + " told " + e.ClientName() + " " + e.Error
	switch {
	case e.PartitionName() != "":
		sentence += " for " + e.PartitionName()
	case e.Resource != "":
		sentence += " for " + e.Resource
	case e.Group != "":
		sentence += " for group " + e.Group
	case e.TransactionalID != "":
		sentence += " for transactional id " + e.TransactionalID
	}
	sentence += " on " + e.API
	if e.Leader.Known {
		sentence += fmt.Sprintf("; the leader is broker %d", e.Leader.Value)
	}
	return sentence + afterColon(e.ErrorMessage)
}

func (e *Event) authMessage() string {
	sentence := e.ClientName() + " logged in to "
	if !e.OK.Value {
		sentence = e.ClientName() + " failed to log in to "
	}
	sentence += e.BrokerName()
	if e.DelegationToken {
		sentence += " by delegation token " + strings.TrimPrefix(e.Principal, "User:")
	} else if e.Principal != "" {
		sentence += " as " + e.Principal
	}
	return sentence + " with " + cmp.Or(e.Mechanism, "SASL") + afterColon(cmp.Or(e.ErrorMessage, e.Reason, e.Error))
}

func (e *Event) tlsMessage() string {
	sentence := e.ClientName() + " speaks " + strings.TrimSpace("TLS "+e.TLSVersion) + " with " + e.BrokerName() + parenthesis(e.SNI)
	if e.Decrypted.Value {
		return sentence + ", decrypted"
	}
	return sentence + ", not decrypted" + afterColon(e.Reason)
}

func (e *Event) mismatchMessage() string {
	names := map[Speaks]string{
		SpeaksKafka: "plain Kafka", SpeaksTLS: "TLS", SpeaksSASL: "SASL", SpeaksHTTP: "HTTP", SpeaksUnknown: "something that is not Kafka",
	}
	return fmt.Sprintf("%s spoke %s to %s, which speaks %s there", e.ClientName(),
		cmp.Or(names[e.ClientSpeaks], string(e.ClientSpeaks)), e.Broker, cmp.Or(names[e.BrokerSpeaks], string(e.BrokerSpeaks)))
}

func (e *Event) gapMessage() string {
	if e.LeftOut != "" {
		return e.Reason
	}
	if e.Cause == CauseNetworkLoss {
		return e.networkLossMessage()
	}
	why := map[Cause]string{
		CausePacketLoss: "the capture lost packets", CauseSnapLength: "the capture's snap length cut packets short",
		CauseJoinedLate: "the start of a frame was not seen", CauseOverload: "kafkatap fell behind",
		CauseLimit: "a limit was reached", CauseCutOff: "the stream ended",
	}[e.Cause]
	sentence := "some traffic"
	if e.Bytes.Value > 0 {
		sentence = text.Counted(e.Bytes.Value, "byte")
	}
	if e.Conn != 0 {
		sentence += " between " + e.actor() + " and " + e.peer()
	}
	return sentence + " went undecoded because " + cmp.Or(why, string(e.Cause)) + parenthesis(e.Reason)
}

func parenthesis(words string) string {
	if words == "" {
		return ""
	}
	return " (" + words + ")"
}

func afterColon(words string) string {
	if words == "" {
		return ""
	}
	return ": " + words
}
