package track

import (
	"bytes"
	"cmp"
	"slices"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"
	"github.com/twmb/franz-go/pkg/kversion"

	"kafkatap/decode/event"
	"kafkatap/internal/analysis/identity"
	"kafkatap/internal/bounded"
	"kafkatap/internal/kafka"
	"kafkatap/internal/kafka/schema"
)

// handshake is an ApiVersions request that was refused and awaits its retry.
type handshake struct {
	context
	event.Negotiation
}

// versionTable is the last answer that a broker gave to ApiVersions.
type versionTable struct {
	apis          event.Lists
	release       string
	usesZooKeeper bool
	// encodings holds the list as each version encodes it, so that an
	// unchanged answer need not be decoded.
	encodings map[int16][]byte
}

// versions reports each handshake, and remembers what each broker offers.
type versions struct {
	tables map[*identity.Endpoint]*versionTable
}

// table returns the table of the broker that an exchange is with.
func (vs *versions) table(x *exchange) *versionTable {
	table := vs.tables[x.conn.peer.Endpoint]
	if table == nil {
		table = &versionTable{}
		bounded.Put(&vs.tables, identity.MaxEndpoints, x.conn.peer.Endpoint, table)
	}
	return table
}

// describeAPIVersions learns which broker answered: it would have refused a
// request meant for another (KIP-1242).
func describeAPIVersions(x *exchange) {
	if x.origin.BrokerID.Known || !x.succeeded() {
		return
	}
	if node := x.request.Get("node_id"); node.Exists() && node.Int() >= 0 {
		x.conn.peer.Identify(x.request.Get("cluster_id").Text(), int32(node.Int()))
	}
}

func (vs *versions) follow(x *exchange) {
	if !x.response.Exists() {
		return
	}
	offer := event.Negotiation{RequestedVersion: event.Some(x.APIVersion), Downgraded: event.Some(false)}
	if h := x.conn.refused; h != nil {
		offer = h.Negotiation
	}
	offer.Software = cmp.Or(x.names.intern(x.request.Get("client_software_name").Bytes()), offer.Software)
	offer.SoftwareVersion = cmp.Or(x.names.intern(x.request.Get("client_software_version").Bytes()), offer.SoftwareVersion)
	x.conn.refused = nil
	switch int16(x.response.Get("error_code").Int()) {
	case 0:
	case kerr.UnsupportedVersion.Code:
		x.conn.refused = &handshake{x.context, offer}
		return
	default:
		return
	}
	table := vs.table(x)
	if table.update(x.APIVersion, x.response.Get("api_keys")) {
		offer.APIs = table.apis
	}
	offer.Downgraded.Value = x.APIVersion < offer.RequestedVersion.Value
	offer.BrokerRelease = table.release
	x.begin(event.VersionNegotiation, event.Info).Negotiation = offer
	x.send()
}

// abandonHandshake reports a refusal that was never followed by a retry.
func (c *connection) abandonHandshake() {
	if h := c.refused; h != nil {
		e := h.begin(event.VersionNegotiation, event.Info)
		e.Negotiation = h.Negotiation
		setError(e, kerr.UnsupportedVersion.Code, "")
		h.send()
	}
}

// update reports whether the table changed.
func (v *versionTable) update(version int16, keys schema.Value) bool {
	if bytes.Equal(v.encodings[version], keys.Raw) {
		return false
	}
	apis := event.Lists{}
	versions := new(kversion.Versions)
	for key := range keys.All() {
		number := int16(key.Get("api_key").Int())
		highest := int16(key.Get("max_version").Int())
		apis = append(apis, event.List{Name: kafka.APIName(number), Numbers: []int32{int32(key.Get("min_version").Int()), int32(highest)}})
		versions.SetMaxKeyVersion(number, highest)
	}
	changed := !sameLists(apis, v.apis)
	if changed {
		*v = versionTable{
			apis: apis, release: guessRelease(versions),
			usesZooKeeper: versions.HasKey(kmsg.LeaderAndISR.Int16()), encodings: map[int16][]byte{},
		}
	}
	v.encodings[version] = slices.Clone(keys.Raw)
	return changed
}
