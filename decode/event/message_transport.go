package event

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"

	"kafkatap/internal/text"
)

func (e *Event) waitingMessage() string {
	what := e.call()
	switch {
	case e.Encrypted:
		what = text.Counted(e.RequestBytes, "encrypted byte")
	case e.Group != "":
		what += " for group " + e.Group
	case len(e.Topics) > 1:
		what += fmt.Sprintf(" for %s and %d more", e.Topics[0], len(e.Topics)-1)
	case len(e.Topics) == 1:
		what += " for " + e.Topics[0]
	}
	if e.Partial {
		what = "the start of " + what
	}
	sentence := e.ClientName() + " sent " + what + " to " + e.BrokerName() + ", and is still waiting"
	switch {
	case e.Lossy:
		return sentence + ", unless the capture missed the answer"
	case e.Delivered.Is(true):
		return sentence + ", though the broker's host acknowledged it"
	case e.Delivered.Is(false):
		return sentence + ": the broker's host has not acknowledged it"
	}
	return sentence
}

func (e *Event) encryptedExchangeMessage() string {
	if e.RequestBytes == 0 {
		return fmt.Sprintf("%s got %d more encrypted bytes from %s", e.ClientName(), e.ResponseBytes, e.BrokerName())
	}
	return fmt.Sprintf("%s sent %d encrypted bytes to %s: %d came back, after %.1f ms",
		e.ClientName(), e.RequestBytes, e.BrokerName(), e.ResponseBytes, e.LatencyMillis.Value)
}

// fromAndTo names the side in From, and the other.
func (e *Event) fromAndTo() (from, to string) {
	if e.From == PartyBroker {
		return e.BrokerName(), e.ClientName()
	}
	return e.ClientName(), e.BrokerName()
}

func (e *Event) networkMessage() string {
	from, to := e.fromAndTo()
	lasted := strconv.FormatFloat(e.DurationMillis.Value, 'f', 0, 64) + " ms"
	switch {
	case e.Trouble == TroubleSlowFrame:
		return fmt.Sprintf("%s held back the rest of a frame for %s, until %s had acknowledged its start", from, lasted, to)
	case e.Trouble == TroubleZeroWindow && e.OK.Value:
		return fmt.Sprintf("%s stopped reading from %s for %s (zero window)", from, to, lasted)
	case e.Trouble == TroubleZeroWindow:
		return fmt.Sprintf("%s has read nothing from %s for %s (zero window)", from, to, lasted)
	}
	detail := text.Counted(e.Bytes.Value, "byte") + " missing"
	if e.Count.Value > 0 {
		detail = text.Counted(e.Count.Value, "retransmission") + " of up to " + text.Counted(e.Bytes.Value, "byte")
	}
	if e.OK.Value {
		return fmt.Sprintf("data from %s took %s to reach %s (%s)", from, lasted, to, detail)
	}
	return fmt.Sprintf("data from %s has not reached %s in %s (%s)", from, to, lasted, detail)
}

func (e *Event) networkLossMessage() string {
	from, to := e.fromAndTo()
	return "the network lost " + text.Counted(e.Bytes.Value, "byte") + " from " + from + ": " + to + " never acknowledged them"
}

func (e *Event) violationMessage() string {
	if e.Violation == ViolationAbandonedRequest {
		return fmt.Sprintf("%s sent only the start of %s (%s) to %s and then began another request, which the broker reads as the rest",
			e.ClientName(), e.call(), text.Counted(e.RequestBytes, "byte"), e.BrokerName())
	}
	return fmt.Sprintf("%s answered a later request of %s before %s, but clients need their responses in order", e.BrokerName(), e.ClientName(), e.call())
}

// handshakeDetail says what is known of a failed connection besides its reason.
func (e *Event) handshakeDetail() string {
	party := "the " + string(cmp.Or(e.From, "peer"))
	switch {
	case e.Alert != "":
		return party + " sent the alert " + e.Alert
	case e.From != "":
		return strings.Replace(e.ErrorMessage, "the handshake", "it", 1) + "; " + party + " ended it"
	}
	return e.ErrorMessage
}
