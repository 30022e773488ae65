package track

import (
	"bytes"
	"cmp"
	"regexp"
	"slices"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"
	"github.com/twmb/franz-go/pkg/kversion"

	"kafkatap/decode/event"
	"kafkatap/internal/kafka"
	"kafkatap/internal/kafka/schema"
)

// handshake is an ApiVersions request that was refused and awaits its retry.
type handshake struct {
	scene scene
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

// apiVersions also runs for a request that did not decode, since a broker
// refuses a version from the future in a body that does.
func (t *Tracker) apiVersions() {
	c := &t.call
	if !c.response.Exists() {
		return
	}
	offer := event.Negotiation{RequestedVersion: event.Some(c.APIVersion), Downgraded: event.Some(false)}
	if h := c.conn.refused; h != nil {
		offer = h.Negotiation
	}
	offer.Software = cmp.Or(t.intern(c.request.Get("client_software_name").Bytes()), offer.Software)
	offer.SoftwareVersion = cmp.Or(t.intern(c.request.Get("client_software_version").Bytes()), offer.SoftwareVersion)
	c.conn.refused = nil
	switch int16(c.response.Get("error_code").Int()) {
	case 0:
	case kerr.UnsupportedVersion.Code:
		c.conn.refused = &handshake{t.scene, offer}
		return
	default:
		return
	}
	// The broker would have refused a request meant for another (KIP-1242).
	if node := c.request.Get("node_id"); node.Exists() && node.Int() >= 0 && !t.scene.origin.BrokerID.Known {
		t.identifyHere(new(c.request.Get("cluster_id").Text()), int32(node.Int()))
	}
	table := &c.conn.endpoint.versions
	if table.update(c.APIVersion, c.response.Get("api_keys")) {
		offer.APIs = table.apis
	}
	offer.Downgraded.Value = c.APIVersion < offer.RequestedVersion.Value
	offer.BrokerRelease = table.release
	t.begin(event.VersionNegotiation, event.Info).Negotiation = offer
	t.send()
}

// abandonHandshake reports a refusal that was never followed by a retry.
func (t *Tracker) abandonHandshake(c *connection) {
	if h := c.refused; h != nil {
		t.within(h.scene, func() {
			e := t.begin(event.VersionNegotiation, event.Info)
			e.Negotiation = h.Negotiation
			setError(e, kerr.UnsupportedVersion.Code, "")
			t.send()
		})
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
	changed := v.apis == nil || !slices.EqualFunc(apis, v.apis, func(a, b event.List) bool { return a.Name == b.Name && slices.Equal(a.Numbers, b.Numbers) })
	if changed {
		*v = versionTable{
			apis: apis, release: releasePattern.FindString(versions.VersionGuess()),
			usesZooKeeper: versions.HasKey(kmsg.LeaderAndISR.Int16()), encodings: map[int16][]byte{},
		}
	}
	v.encodings[version] = slices.Clone(keys.Raw)
	return changed
}

// releasePattern takes the number out of a guess such as "at least v4.1".
var releasePattern = regexp.MustCompile(`\d+(\.\d+)+`)
