package capture

import (
	"cmp"
	"fmt"
	"time"

	"github.com/google/gopacket/layers"

	"kafkatap/internal/capfile"
)

// saver writes packets to a pcapng file. A nil one does nothing, and its first
// error sticks.
type saver struct {
	file *capfile.Writer
	err  error
}

func newSaver(path, iface string) (*saver, error) {
	file, err := capfile.Create(path, iface, layers.LinkTypeLinuxSLL)
	if err != nil {
		return nil, cannotSave(err)
	}
	return &saver{file: file}, nil
}

func cannotSave(err error) error {
	return fmt.Errorf("cannot save the packets: %w: choose a place that can be written to and has room", err)
}

func (s *saver) write(p *packet) {
	if s != nil && s.err == nil {
		s.err = s.file.Add(time.Unix(0, p.time), p.data, p.length)
		if s.file.Full() {
			s.flush()
		}
	}
}

func (s *saver) flush() {
	if s != nil && s.err == nil {
		s.err = s.file.Flush()
	}
}

func (s *saver) failure() error {
	if s == nil || s.err == nil {
		return nil
	}
	return cannotSave(s.err)
}

func (s *saver) close() error {
	if s != nil {
		s.err = cmp.Or(s.err, s.file.Close())
	}
	return s.failure()
}
