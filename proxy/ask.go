package proxy

import (
	"errors"
	"fmt"
	"syscall"

	"github.com/twmb/franz-go/pkg/kmsg"

	"kafkatap/decode/stream"
	"kafkatap/internal/kafka/wire"
)

// ownClientID marks the requests that the proxy makes itself.
const ownClientID = "kafkatap"

// ask makes an exchange of the proxy's own, while nothing else uses the
// connection.
func (up *upstream) ask(req kmsg.Request) (kmsg.Response, error) {
	up.asked++
	frame := wire.EncodeRequest(req, up.asked, ownClientID)
	// Events about versions should tell of clients, not of the proxy.
	observed := req.Key() != int16(kmsg.ApiVersions)
	if observed {
		up.observer.data(stream.Dialer, frame)
	}
	if _, err := up.conn.Write(frame); err != nil {
		return nil, rootCause(err)
	}
	frame, err := wire.ReadResponse(up.conn)
	if err != nil {
		return nil, rootCause(err)
	}
	if observed {
		up.observer.data(stream.Listener, frame)
	}
	resp := req.ResponseKind()
	if wire.CorrelationID(frame) != up.asked || wire.DecodeResponse(frame, resp) != nil {
		return nil, fmt.Errorf("%w: check the port", wire.ErrNotKafka)
	}
	return resp, nil
}

// endOfAsking says who ended a connection on which the proxy spoke for itself.
func endOfAsking(err error) stream.End {
	if wire.HungUp(err) {
		return stream.End{How: stream.Closed, By: stream.Listener, Reset: errors.Is(err, syscall.ECONNRESET)}
	}
	return stream.End{How: stream.Closed, By: stream.Dialer}
}
