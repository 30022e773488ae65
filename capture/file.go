package capture

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"

	"kafkatap/internal/capfile"
)

// packet is one captured frame. Its data is valid until the next is read.
type packet struct {
	data []byte
	// length is the frame's size on the wire.
	length int
	// time is in Unix nanoseconds.
	time   int64
	number uint64
	link   linkType
	// dialled is the host:port that its connection was made to, if the file says.
	dialled string
}

// format reads the packets of one kind of file. It returns io.EOF at a clean
// end, and io.ErrUnexpectedEOF in the middle of a record.
type format interface {
	next(p *packet) error
}

// file is one of the paths given to Read.
type file struct {
	merge       *merge
	path, label string
	order       int
	size        int64
	pipe        bool

	// packet is the next to be delivered, unless early holds why there is none.
	packet packet
	early  error
	format format
	// handle is set while a regular file is open.
	handle *os.File

	probing        bool
	readable       bool
	unreadable     int64
	unreadableLink linkType
}

var (
	errEmpty   = errors.New("it is empty: check that the capture ran and was copied whole")
	errForeign = errors.New("it is not a pcap or pcapng capture: record one with tcpdump -w FILE, or convert it with editcap")
)

func (f *file) name() string {
	if f.path == "-" {
		return cmp.Or(f.merge.engine.opts.StdinName, "standard input")
	}
	return f.path
}

func (f *file) explain(err error) error {
	if inner, ok := errors.AsType[*fs.PathError](err); ok {
		err = inner.Err
	}
	advice := ""
	switch {
	case errors.Is(err, fs.ErrNotExist):
		advice = ": check the path"
	case errors.Is(err, fs.ErrPermission):
		advice = ": tcpdump's files often belong to root, so change its owner or mode"
	}
	return fmt.Errorf("cannot read %s: %w%s", f.name(), err, advice)
}

func (f *file) stat() error {
	if f.path == "-" {
		f.pipe = true
		return nil
	}
	info, err := os.Stat(f.path)
	switch {
	case err != nil:
		return f.explain(err)
	case info.IsDir():
		return f.explain(errors.New("it is a directory: name the capture files in it"))
	case info.Mode().IsRegular():
		f.size = info.Size()
	default:
		f.pipe = true
	}
	return nil
}

// probe checks the file and learns the time of its first packet. Only a pipe
// stays open afterwards.
func (f *file) probe() error {
	f.probing = !f.pipe
	err := f.open()
	if f.probing {
		first := f.packet.time
		for err == nil && !f.readable {
			err = f.next()
		}
		if !f.readable && f.unreadable > 0 && isEnd(err) {
			err = f.unreadableLink.unsupported()
		}
		f.close()
		f.packet = packet{time: first}
		f.probing = false
		f.unreadable = 0
	} else {
		f.early = err
	}
	if err != nil && !isEnd(err) {
		return f.explain(err)
	}
	return nil
}

func isEnd(err error) bool { return errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) }

// resume makes f.packet ready for delivery.
func (f *file) resume() error {
	if f.pipe || f.format != nil {
		return f.early
	}
	return f.open()
}

// open reads as far as the first packet.
func (f *file) open() error {
	source, err := f.source()
	if err != nil {
		return err
	}
	in, err := f.decompress(f.buffer(source))
	if err != nil {
		return err
	}
	magic, err := in.peek(4)
	switch {
	case errors.Is(err, io.EOF):
		return errEmpty
	case err != nil && errors.Is(in.err, io.EOF): // whole, yet shorter than any capture
		return errForeign
	case err != nil:
		return err
	case string(magic) == pcapngMagic:
		f.format = &pcapngReader{in: in, onSecrets: f.secrets}
	default:
		reader, err := newPcapReader(in)
		if err != nil {
			return err
		}
		f.format = reader
	}
	return f.next()
}

func (f *file) secrets(keyLog []byte) {
	if !f.probing {
		f.merge.engine.opts.OnSecrets(keyLog)
	}
}

func (f *file) source() (io.Reader, error) {
	opts := &f.merge.engine.opts
	if f.pipe {
		return metered{capfile.NewPipe(f.merge.ctx, opts.Idle, func() (io.ReadCloser, error) {
			if f.path == "-" {
				return io.NopCloser(opts.Stdin), nil
			}
			return os.Open(f.path)
		}), f}, nil
	}
	handle, err := os.Open(f.path)
	if err != nil {
		return nil, err
	}
	f.handle = handle
	return metered{handle, f}, nil
}

func (f *file) buffer(source io.Reader) *buffer {
	switch {
	case f.probing:
		return newBuffer(source, 4<<10)
	case len(f.merge.files) > 16: // they may all be open at once
		return newBuffer(source, readSize)
	}
	return newBuffer(source, 4*readSize)
}

func (f *file) next() error {
	if err := f.format.next(&f.packet); err != nil {
		return err
	}
	if f.packet.link.supported() {
		f.readable = true
	} else {
		f.unreadable++
		f.unreadableLink = f.packet.link
	}
	return nil
}

func (f *file) close() {
	if f.handle != nil {
		f.handle.Close()
	}
	f.handle = nil
	f.format = nil
	f.packet.data = nil
}

// metered reports progress and notices cancellation, once a buffer's worth.
type metered struct {
	io.Reader
	file *file
}

func (r metered) Read(p []byte) (int, error) {
	m := r.file.merge
	if err := m.ctx.Err(); err != nil {
		return 0, err
	}
	n, err := r.Reader.Read(p)
	if n > 0 && !r.file.probing {
		m.done += int64(n)
		if m.total > 0 {
			m.total = max(m.total, m.done) // the file may still be growing
		}
		m.engine.opts.Progress(m.done, m.total)
	}
	return n, err
}
