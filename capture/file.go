package capture

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"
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
	closer []func()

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
		return "standard input"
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
		f.packet, f.probing, f.unreadable = packet{time: first}, false, 0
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
	case errors.Is(err, io.ErrUnexpectedEOF) && in.buffered() > 0:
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
		return metered{newPipe(f.merge.ctx, opts.Idle, func() (io.ReadCloser, error) {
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
	f.closer = append(f.closer, func() { handle.Close() })
	return metered{handle, f}, nil
}

func (f *file) buffer(source io.Reader) *buffer {
	if f.probing {
		return newBuffer(source, 4<<10)
	}
	return newBuffer(source, readSize)
}

// maxZstdWindow admits zstd --long and --ultra.
const maxZstdWindow = 128 << 20

func (f *file) decompress(in *buffer) (*buffer, error) {
	// An error here comes up again when the format is read.
	magic, _ := in.peek(4)
	switch {
	case bytes.HasPrefix(magic, []byte("\x1f\x8b")):
		reader, err := gzip.NewReader(in)
		if err != nil {
			return nil, err
		}
		return f.buffer(reader), nil
	case string(magic) == "\x28\xb5\x2f\xfd", string(magic) == "\x50\x2a\x4d\x18": // pzstd opens with a skippable frame
		reader, err := zstd.NewReader(in, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(maxZstdWindow))
		if err != nil {
			return nil, err
		}
		f.closer = append(f.closer, reader.Close)
		return f.buffer(reader), nil
	}
	for prefix, tool := range otherCompressors {
		if string(magic) == prefix || len(prefix) == 3 && bytes.HasPrefix(magic, []byte(prefix)) {
			return nil, fmt.Errorf("it is compressed with %s: pipe it in, as in %[1]s -dc FILE | kafkatap read -", tool)
		}
	}
	return in, nil
}

var otherCompressors = map[string]string{"\xfd7zX": "xz", "BZh": "bzip2", "\x04\x22\x4d\x18": "lz4"}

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
	for _, release := range f.closer {
		release()
	}
	f.closer, f.format, f.packet.data = nil, nil, nil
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
