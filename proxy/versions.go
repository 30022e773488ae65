package proxy

import (
	"encoding/binary"
	"slices"

	"github.com/twmb/franz-go/pkg/kmsg"
)

// apiVersions lowers the advertised maximum of each API whose addresses could
// not be found in a newer version.
func (rw *rewriter) apiVersions(frame []byte, bodyAt int, version int16) (edit, error) {
	type offer struct {
		key, oldest, newest int16
		end                 int
	}
	var tooNew []offer
	f := newFinder(frame, bodyAt, version >= 3)
	if f.Int16() != 0 {
		// The body of an error is in version 0, and names only ApiVersions.
		return edit{}, nil
	}
	f.each(func() {
		o := offer{f.Int16(), f.Int16(), f.Int16(), 0}
		if a := addressAPI(o.key); a != nil && o.newest > a.maxVersion && o.oldest <= a.maxVersion {
			o.end = f.offset()
			tooNew = append(tooNew, o)
		}
	})
	if !f.Ok() {
		return edit{}, errShort
	}
	if len(tooNew) == 0 {
		return edit{}, nil
	}
	out := slices.Clone(frame[:f.offset()])
	for _, o := range tooNew {
		known := addressAPI(o.key).maxVersion
		binary.BigEndian.PutUint16(out[o.end-2:], uint16(known))
		rw.log.infof("the broker offers %s up to v%d; clients are told v%d, the newest that kafkatap can rewrite",
			kmsg.NameForKey(o.key), o.newest, known)
	}
	return edit{len(out), out}, nil
}
