package event

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"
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
		return fmt.Sprintf("%s between %s and %s was not decoded: %s", cmp.Or(e.call(), "a frame"), e.ClientName(), e.BrokerName(), e.Reason)
	case Record:
		return e.recordMessage()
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
	case len(e.Topics) > 0:
		b = append(append(b, " for "...), e.Topics[0]...)
		if len(e.Topics) > 1 {
			b = append(strconv.AppendInt(append(b, " and "...), int64(len(e.Topics)-1), 10), " more"...)
		}
	}
	b = append(b, ": "...)
	if e.Records.Known {
		b = append(strconv.AppendInt(b, e.Records.Value, 10), " record"...)
		if e.Records.Value != 1 {
			b = append(b, 's')
		}
		b = append(b, ", "...)
	}
	switch {
	case e.Outcome == "no_response_expected":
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

func (e *Event) closeMessage() string {
	verb := " closed "
	if e.Reset.Value {
		verb = " reset "
	}
	var text string
	switch e.ClosedBy {
	case "client":
		text = e.ClientName() + verb + "its connection to " + e.BrokerName()
	case "broker":
		text = e.BrokerName() + verb + "the connection of " + e.ClientName()
	default:
		text = "stopped watching the connection of " + e.ClientName() + " to " + e.BrokerName()
	}
	if e.Unanswered.Value > 0 {
		text += " with " + Plural(e.Unanswered.Value, "request") + " unanswered"
	}
	if e.API != "" {
		text += " (" + e.call() + ")"
	}
	return text
}

func (e *Event) failureMessage() string {
	target := e.BrokerName()
	if e.BrokerID.Known || e.Broker == "" {
		target += " at " + cmp.Or(e.Host, e.Broker)
	}
	why := map[string]string{
		"refused": "the connection was refused", "timeout": "it did not answer",
		"dns": "its name does not resolve", "tls": "the TLS handshake failed",
	}[e.Reason]
	if e.Reason != "refused" {
		why += parenthesis(e.ErrorMessage)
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
	text := e.BrokerName() + " told " + e.ClientName() + " " + e.Error
	switch {
	case e.PartitionName() != "":
		text += " for " + e.PartitionName()
	case e.Resource != "":
		text += " for " + e.Resource
	case e.Group != "":
		text += " for group " + e.Group
	case e.TransactionalID != "":
		text += " for transactional id " + e.TransactionalID
	}
	text += " on " + e.API
	if e.Leader.Known {
		text += fmt.Sprintf("; the leader is broker %d", e.Leader.Value)
	}
	return text + afterColon(e.ErrorMessage)
}

func (e *Event) authMessage() string {
	text := e.ClientName() + " logged in to "
	if !e.OK.Value {
		text = e.ClientName() + " failed to log in to "
	}
	text += e.BrokerName()
	if e.Principal != "" {
		text += " as " + e.Principal
	}
	return text + " with " + cmp.Or(e.Mechanism, "SASL") + afterColon(cmp.Or(e.ErrorMessage, e.Reason, e.Error))
}

func (e *Event) tlsMessage() string {
	text := e.ClientName() + " speaks " + strings.TrimSpace("TLS "+e.TLSVersion) + " with " + e.BrokerName() + parenthesis(e.SNI)
	if e.Decrypted.Value {
		return text + ", decrypted"
	}
	return text + ", not decrypted" + afterColon(e.Reason)
}

func (e *Event) mismatchMessage() string {
	names := map[string]string{"kafka": "plain Kafka", "tls": "TLS", "sasl": "SASL", "http": "HTTP", "unknown": "something that is not Kafka"}
	return fmt.Sprintf("%s spoke %s to %s, which speaks %s there", e.ClientName(),
		cmp.Or(names[e.ClientSpeaks], e.ClientSpeaks), e.Broker, cmp.Or(names[e.BrokerSpeaks], e.BrokerSpeaks))
}

func (e *Event) gapMessage() string {
	why := map[string]string{
		"packet_loss": "the capture lost packets", "snaplen": "the capture's snap length cut packets short",
		"joined_late": "the start of a frame was not seen", "overload": "kafkatap fell behind",
		"limit": "a limit was reached", "cut_off": "the stream ended",
	}[e.Cause]
	text := "some traffic"
	if e.Bytes.Value > 0 {
		text = Plural(e.Bytes.Value, "byte")
	}
	if e.Conn != 0 {
		text += " between " + e.ClientName() + " and " + e.BrokerName()
	}
	return text + " went undecoded because " + cmp.Or(why, e.Cause) + parenthesis(e.Reason)
}

// Plural returns "1 record" or "2 records".
func Plural[T int | int32 | int64 | uint64](n T, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return strconv.FormatInt(int64(n), 10) + " " + noun
}

func parenthesis(text string) string {
	if text == "" {
		return ""
	}
	return " (" + text + ")"
}

func afterColon(text string) string {
	if text == "" {
		return ""
	}
	return ": " + text
}
