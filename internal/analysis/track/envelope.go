package track

import (
	"github.com/twmb/franz-go/pkg/kmsg"

	"kafkatap/decode"
	"kafkatap/decode/event"
	"kafkatap/internal/kafka"
	"kafkatap/internal/kafka/wire"
)

// envelope tracks the request that a broker forwarded for a client, as an
// exchange of its own that has no exchange event.
func (t *Tracker) envelope() {
	c := &t.call
	inner, ok := wire.OpenEnvelope(c.request.Get("request_data").Bytes())
	if !ok {
		return
	}
	t.sendExchange()
	principal := wire.Principal(c.request.Get("request_principal").Bytes())
	data := c.response.Get("response_data").Bytes()
	x := decode.Exchange{
		Conn: c.Conn, Outcome: decode.Unanswered, APIKey: inner.Header.Key, APIVersion: inner.Header.Version,
		CorrelationID: inner.Header.CorrelationID, ClientID: string(inner.Header.ClientID),
		Request: decode.Frame{At: c.Request.At, Size: len(inner.Frame), Raw: inner.Frame, HeaderSize: inner.Header.Size},
	}
	if response, ok := inner.Response(data); ok {
		x.Outcome = decode.Answered
		x.Response = decode.Frame{At: c.Response.At, Size: len(data), Raw: data, HeaderSize: response.Start - wire.PrefixSize}
	}
	s := &t.scene
	s.call = event.Call{API: kafka.APIName(x.APIKey), APIKey: event.Some(x.APIKey), APIVersion: event.Some(x.APIVersion), CorrelationID: event.Some(x.CorrelationID), Forwarded: true}
	s.origin.ClientID = x.ClientID
	if principal.Exists() {
		s.origin.Principal = principal.Get("type").Text() + ":" + principal.Get("name").Text()
	}
	c.reset(&x)
	c.checkBodies()
	t.describeRequest(c.request)
	if c.hasError {
		t.findProblems()
		t.reportProblems()
	}
	if _, isAdmin := adminActions[kmsg.Key(x.APIKey)]; isAdmin {
		t.admin()
	}
}
