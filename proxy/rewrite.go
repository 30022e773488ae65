package proxy

import (
	"errors"

	"github.com/twmb/franz-go/pkg/kbin"
	"github.com/twmb/franz-go/pkg/kmsg"
)

var (
	errShort        = errors.New("it is cut short, or its addresses take over 4 MiB")
	errMalformed    = errors.New("it does not follow its version's layout")
	errNewerVersion = errors.New("the version is newer than kafkatap")
)

// routeError means that a broker could not be given a port.
type routeError struct{ error }

// api says how one API's responses are rewritten. They are spliced, not decoded
// and encoded by kmsg, which would drop tags and cost a skip the topics.
type api struct {
	since, flexibleFrom, maxVersion int16
	// stable means that newer versions are expected to begin the same way.
	stable bool
	// Either head rewrites the start of a frame, or hints describes its end.
	head  func(rw *rewriter, frame []byte, bodyAt int, version int16) (edit, error)
	hints *hints
}

func (a *api) hasHeaderTags(version int16) bool { return !a.stable && version >= a.flexibleFrom }

var (
	apiVersionsAPI = api{flexibleFrom: 3, stable: true, head: (*rewriter).apiVersions}
	// addressAPIs is indexed by key.
	addressAPIs = [...]*api{
		kmsg.Metadata:         {flexibleFrom: 9, maxVersion: 13, head: (*rewriter).metadata},
		kmsg.FindCoordinator:  {flexibleFrom: 3, maxVersion: 6, head: (*rewriter).findCoordinator},
		kmsg.DescribeCluster:  {maxVersion: 2, head: (*rewriter).describeCluster},
		kmsg.Produce:          {since: 10, maxVersion: 13, hints: &hints{tagged: true}},
		kmsg.Fetch:            {since: 16, maxVersion: 18, hints: &hints{tagged: true}},
		kmsg.ShareFetch:       {maxVersion: 2, hints: &hints{}},
		kmsg.ShareAcknowledge: {maxVersion: 2, hints: &hints{}},
	}
)

func addressAPI(key int16) *api {
	if key < 0 || int(key) >= len(addressAPIs) {
		return nil
	}
	return addressAPIs[key]
}

// rewrittenAPI returns nil when the response to req passes as it is.
func rewrittenAPI(req awaited) *api {
	if req.key == int16(kmsg.ApiVersions) {
		return &apiVersionsAPI
	}
	if a := addressAPI(req.key); a != nil && req.version >= a.since {
		return a
	}
	return nil
}

// rewriter rewrites responses for one client.
type rewriter struct {
	host  string
	route func(id int32, host string, port int32) (uint16, error)
	log   *messages
}

func (rw *rewriter) warnUnparsed(req awaited, err error) {
	rw.log.warnf("a %s v%d response was forwarded unchanged because %v: its client may connect to brokers directly",
		kmsg.NameForKey(req.key), req.version, err)
}

// isAddress tells a broker from the placeholder that comes with an error.
func isAddress(id int32, hostLen int, port int32) bool {
	return id >= 0 && hostLen > 0 && port > 0
}

// address is a broker's host and port, found at src[from:to].
type address struct {
	from, to int
	id, port int32
	host     []byte
}

// finder reads through the part of a response that holds addresses.
type finder struct {
	kbin.Reader
	src      []byte
	flexible bool
	found    []address
}

func newFinder(src []byte, at int, flexible bool) finder {
	return finder{Reader: kbin.Reader{Src: src[at:]}, src: src, flexible: flexible}
}

func (f *finder) offset() int { return len(f.src) - len(f.Src) }

func (f *finder) text() []byte {
	if f.flexible {
		return f.Span(max(int(f.Uvarint())-1, 0))
	}
	return f.Span(max(int(f.Int16()), 0))
}

// each calls item for each struct of an array.
func (f *finder) each(item func()) {
	var n int
	if f.flexible {
		n = int(f.Uvarint()) - 1
	} else {
		n = int(f.Int32())
	}
	for ; n > 0 && f.Ok(); n-- {
		item()
		if f.flexible {
			skipTags(&f.Reader)
		}
	}
}

// skipTags skips a section of tagged fields.
func skipTags(r *kbin.Reader) {
	for n := r.Uvarint(); n > 0 && r.Ok(); n-- {
		r.Uvarint() // The tag.
		r.Span(int(r.Uvarint()))
	}
}

// node reads an id, a host and a port.
func (f *finder) node() {
	a := address{id: f.Int32()}
	a.from = f.offset()
	a.host = f.text()
	a.port = f.Int32()
	a.to = f.offset()
	if isAddress(a.id, len(a.host), a.port) {
		f.found = append(f.found, a)
	}
}

// splice returns what f has read, with the proxy's addresses for the brokers'.
func (rw *rewriter) splice(f *finder) (edit, error) {
	if !f.Ok() {
		return edit{}, errShort
	}
	if len(f.found) == 0 {
		return edit{}, nil
	}
	out := make([]byte, 0, f.offset()+len(f.found)*len(rw.host))
	copied := 0
	for _, a := range f.found {
		port, err := rw.route(a.id, string(a.host), a.port)
		if err != nil {
			return edit{}, routeError{err}
		}
		out = append(out, f.src[copied:a.from]...)
		if f.flexible {
			out = kbin.AppendCompactString(out, rw.host)
		} else {
			out = kbin.AppendString(out, rw.host)
		}
		out = kbin.AppendInt32(out, int32(port))
		copied = a.to
	}
	return edit{f.offset(), append(out, f.src[copied:f.offset()]...)}, nil
}

func (rw *rewriter) metadata(frame []byte, bodyAt int, version int16) (edit, error) {
	f := newFinder(frame, bodyAt, version >= 9)
	if version >= 3 {
		f.Int32() // throttle
	}
	f.each(func() {
		f.node()
		if version >= 1 {
			f.text() // rack
		}
	})
	return rw.splice(&f)
}

func (rw *rewriter) findCoordinator(frame []byte, bodyAt int, version int16) (edit, error) {
	f := newFinder(frame, bodyAt, version >= 3)
	if version >= 1 {
		f.Int32() // throttle
	}
	if version >= 4 {
		f.each(func() {
			f.text() // key
			f.node()
			f.Int16() // error code
			f.text()  // error message
		})
		return rw.splice(&f)
	}
	f.Int16() // error code
	if version >= 1 {
		f.text() // error message
	}
	f.node()
	return rw.splice(&f)
}

func (rw *rewriter) describeCluster(frame []byte, bodyAt int, version int16) (edit, error) {
	const controllers = 2
	f := newFinder(frame, bodyAt, true)
	f.Int32() // throttle
	f.Int16() // error code
	f.text()  // error message
	if version >= 1 && f.Int8() == controllers {
		return edit{}, nil
	}
	f.text()  // cluster id
	f.Int32() // controller id
	f.each(func() {
		f.node()
		f.text() // rack
		if version >= 2 {
			f.Bool() // fenced
		}
	})
	return rw.splice(&f)
}
