package track

import (
	"kafkatap/decode"
	"kafkatap/internal/kafka/wire"
)

// envelopes reads the requests that brokers forward to the controller.
type envelopes struct {
	admin    admin
	problems *problems
}

// follow tracks the request inside, as an exchange that has no event of its own.
func (en envelopes) follow(outer *exchange) {
	request, ok := wire.OpenEnvelope(outer.request.Get("request_data").Bytes())
	if !ok {
		return
	}
	header := request.Header
	inner := decode.Exchange{
		Conn: outer.Conn, Outcome: decode.Unanswered, APIKey: header.Key, APIVersion: header.Version,
		CorrelationID: header.CorrelationID, ClientID: string(header.ClientID),
		Request: decode.Frame{At: outer.Request.At, Size: len(request.Frame), Raw: request.Frame, HeaderSize: header.Size},
	}
	data := outer.response.Get("response_data").Bytes()
	if response, ok := request.Response(data); ok {
		inner.Outcome = decode.Answered
		inner.Response = decode.Frame{At: outer.Response.At, Size: len(data), Raw: data, HeaderSize: response.Start - wire.PrefixSize}
	}

	x := &exchange{context: outer.context, conn: outer.conn, now: outer.now, names: outer.names}
	x.reset(&inner)
	x.call.Forwarded = true
	x.origin.ClientID = inner.ClientID
	if principal := wire.Principal(outer.request.Get("request_principal").Bytes()); principal.Exists() {
		x.origin.Principal = principal.Get("type").Text() + ":" + principal.Get("name").Text()
	}
	x.checkBodies()
	x.describeSubject()
	if x.hasError {
		x.findProblems()
		en.problems.report(x)
	}
	if _, isAdmin := adminActions[x.key()]; isAdmin {
		en.admin.follow(x)
	}
}
