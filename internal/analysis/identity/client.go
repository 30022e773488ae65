// Package identity says which broker, cluster and client something is, so that
// events, findings and reports all agree.
package identity

import (
	"regexp"
	"strings"

	"kafkatap/internal/netaddr"
)

// Client is an application's client on one host. Ports are left out, since
// they change with each connection.
type Client struct{ Host, ID string }

// ClientAt returns the client that uses an id from an ip:port.
func ClientAt(address, clientID string) Client {
	return Client{Host: netaddr.Host(address), ID: clientID}
}

// Name is the client id, or else the host.
func (c Client) Name() string {
	switch {
	case c.HasNumberForID():
		return "node " + c.ID
	case c.ID != "":
		return c.ID
	case c.Host != "":
		return c.Host
	}
	return "a client"
}

// numberedID matches the ids that the Java client makes up for each instance.
var numberedID = regexp.MustCompile(`^(producer|adminclient|consumer(?:-.+)?)-\d+$`)

// Family returns the client without the number of its instance.
func (c Client) Family() Client {
	if n := len(c.ID); n > 0 && c.ID[n-1] <= '9' {
		if parts := numberedID.FindStringSubmatch(c.ID); parts != nil {
			c.ID = parts[1]
		}
	}
	return c
}

// nodeClientID matches the ids with which brokers and controllers call each other.
var nodeClientID = regexp.MustCompile(`^(broker-\d+-(fetcher-\d+|txn-marker-sender)|raft-client-\d+|ReplicaFetcherThread-\d+-\d+)$`)

// IsNode reports whether the client is a broker or a controller.
func (c Client) IsNode() bool { return c.HasNumberForID() || nodeClientID.MatchString(c.ID) }

// HasNumberForID is true for a controller, and for an application that is named so.
func (c Client) HasNumberForID() bool { return c.ID != "" && strings.Trim(c.ID, "0123456789") == "" }
