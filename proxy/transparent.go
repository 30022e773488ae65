package proxy

import (
	"errors"
	"net"

	"kafkatap/internal/hostport"
)

var errNotRedirected = errors.New("refused a connection made straight to the transparent port: clients should dial the brokers, with the rules of `kafkatap redirect` in place")

// redirectedTo returns where a redirected client was going.
func redirectedTo(client *net.TCPConn) ([]destination, error) {
	to, err := originalDestination(client)
	if err != nil {
		return nil, err
	}
	if to == hostport.Of(client.LocalAddr()) {
		return nil, errNotRedirected
	}
	return []destination{{unknownBroker, to.String()}}, nil
}
