package capfile

import (
	"bytes"
	"cmp"
	"io"
	"os"
	"time"

	"github.com/google/gopacket"
	"github.com/google/gopacket/layers"
	"github.com/google/gopacket/pcapgo"
)

// fullBytes is enough to make a write cheap.
const fullBytes = 256 << 10

// Writer is a pcapng file with one interface. It ends on a whole packet even
// after a write has failed, and can then be written to again.
type Writer struct {
	file *os.File
	// blocks writes to buffer, and so cannot fail for lack of space.
	blocks *pcapgo.NgWriter
	buffer bytes.Buffer
	stored int64
}

// Create makes or empties a file, and writes its header.
func Create(path, iface string, link layers.LinkType) (*Writer, error) {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
	if err != nil {
		return nil, err
	}
	f := &Writer{file: file}
	// A file that was already there has kept its mode.
	info, err := file.Stat()
	if err == nil && info.Mode().IsRegular() && info.Mode().Perm() != 0o600 {
		err = file.Chmod(0o600)
	}
	if err == nil {
		f.blocks, err = pcapgo.NewNgWriterInterface(&f.buffer,
			pcapgo.NgInterface{Name: iface, LinkType: link, TimestampResolution: 9},
			pcapgo.NgWriterOptions{SectionInfo: pcapgo.NgSectionInfo{Application: "kafkatap"}})
	}
	if err == nil {
		err = f.Flush()
	}
	if err != nil {
		file.Close()
		return nil, err
	}
	return f, nil
}

// Add buffers a packet that was length bytes long on the wire.
func (f *Writer) Add(at time.Time, packet []byte, length int) error {
	err := f.blocks.WritePacket(gopacket.CaptureInfo{Timestamp: at, CaptureLength: len(packet), Length: length}, packet)
	return cmp.Or(err, f.blocks.Flush())
}

// Full reports whether it is time to Flush.
func (f *Writer) Full() bool { return f.buffer.Len() >= fullBytes }

// Size includes what is buffered.
func (f *Writer) Size() int64 { return f.stored + int64(f.buffer.Len()) }

// Flush writes all the buffered packets, or with an error loses them all.
func (f *Writer) Flush() error {
	if err := f.blocks.Flush(); err != nil || f.buffer.Len() == 0 {
		return err
	}
	defer f.buffer.Reset()
	n, err := f.file.Write(f.buffer.Bytes())
	if err != nil {
		// These fail on a pipe, whose reader has gone anyway.
		_ = f.file.Truncate(f.stored)
		_, _ = f.file.Seek(f.stored, io.SeekStart)
		return err
	}
	f.stored += int64(n)
	return nil
}

// Close flushes and closes the file.
func (f *Writer) Close() error { return cmp.Or(f.Flush(), f.file.Close()) }
