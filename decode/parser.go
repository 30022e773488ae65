package decode

import (
	"errors"
	"slices"

	"github.com/twmb/franz-go/pkg/kmsg"

	"kafkatap/internal/kafka/wire"
)

// ErrNoBody is a Parser's error for a frame that was not seen, or not whole.
var ErrNoBody = errors.New("the body was not captured")

// Parser decodes the bodies of exchanges. Unlike kmsg alone it refuses unknown
// versions and a response's leftover bytes, says where a body is malformed, and does not
// allocate for ordinary Produce and Fetch traffic.
//
// The zero value is ready. A result borrows from its exchange and from the
// Parser: it is valid until the same method is called again. Strings may be kept.
type Parser struct {
	produceRequest  kmsg.ProduceRequest
	produceResponse kmsg.ProduceResponse
	fetchRequest    kmsg.FetchRequest
	fetchResponse   kmsg.FetchResponse
	names           map[string]*string
	trailing        int
}

// TrailingBytes counts the bytes that followed the body in the last call of
// Request. Kafka ignores them.
func (p *Parser) TrailingBytes() int { return p.trailing }

// Request decodes the request.
func (p *Parser) Request(x *Exchange) (kmsg.Request, error) {
	p.trailing = 0
	if x.Request.Size == 0 || x.Request.Partial {
		return nil, ErrNoBody
	}
	body := wire.RequestBody(x.Request.Raw, x.Request.HeaderSize, x.APIKey, x.APIVersion)
	switch key := kmsg.Key(x.APIKey); {
	case body.Layout == nil:
	case key == kmsg.Produce && p.readProduceRequest(body):
		return &p.produceRequest, nil
	case key == kmsg.Fetch && p.readFetchRequest(body):
		return &p.fetchRequest, nil
	}
	body.Skimmed = x.Request.Skimmed
	if err := body.CheckRequest(); err != nil {
		return nil, err
	}
	p.trailing = body.Trailing
	if kmsg.Key(x.APIKey) == kmsg.StopReplica && x.APIVersion >= 4 {
		// kmsg expects ControllerEpoch before IsKRaftController.
		body.Bytes = slices.Concat(body.Bytes[:4], body.Bytes[5:9], body.Bytes[4:5], body.Bytes[9:])
	}
	request := kmsg.RequestForKey(x.APIKey)
	request.SetVersion(body.Version)
	return request, request.ReadFrom(body.Bytes)
}

// Response decodes the response. Its version differs from the request's when a
// broker refuses that version of ApiVersions.
func (p *Parser) Response(x *Exchange) (kmsg.Response, error) {
	if x.Outcome != Answered || x.Response.Partial {
		return nil, ErrNoBody
	}
	body := wire.ResponseBody(x.Response.Raw, x.Response.HeaderSize, x.APIKey, x.APIVersion)
	switch key := kmsg.Key(x.APIKey); {
	case body.Layout == nil:
	case key == kmsg.Produce && p.readProduceResponse(body):
		return &p.produceResponse, nil
	case key == kmsg.Fetch && p.readFetchResponse(body):
		return &p.fetchResponse, nil
	}
	body.Skimmed = x.Response.Skimmed
	if _, err := body.Check(); err != nil {
		return nil, err
	}
	response := kmsg.ResponseForKey(x.APIKey)
	response.SetVersion(body.Version)
	return response, response.ReadFrom(body.Bytes)
}
