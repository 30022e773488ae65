// Package store keeps events and their frames in temporary files, and finds
// them again. Memory does not grow with their number.
//
// A store is a row of segments. Each has a data file, with one packed event
// after another, and an index file with one fixed-size row for each. Secrets
// are blanked before anything is written.
package store

import (
	"errors"
	"slices"
	"sync"

	"kafkatap/decode"
	"kafkatap/decode/event"
)

// segmentsInWindow sets how much of a full window is let go at once.
const segmentsInWindow = 8

// ErrGone is the error for an event that has left the window, or never was.
var ErrGone = errors.New("that event is not in the window")

// Options configure a Store.
type Options struct {
	// WindowBytes bounds the files, by dropping the oldest events. 0 keeps all.
	WindowBytes int64
	// Records keeps the keys and values of records in the frames.
	Records bool
}

// Store is written from one goroutine, and read from any.
type Store struct {
	options Options
	// packer and blanker belong to the writing goroutine.
	packer  *packer
	blanker blanker

	mu       sync.Mutex
	segments []*segment
	// next is the id of the next event. Ids count from 1.
	next int64
	// err is why nothing more is stored.
	err error
}

// New returns an empty Store, which must be closed.
func New(options Options) (*Store, error) {
	first, err := newSegment(1)
	if err != nil {
		return nil, err
	}
	return &Store{options: options, packer: newPacker(), blanker: blanker{records: options.Records}, segments: []*segment{first}, next: 1}, nil
}

// Add stores an event. x holds the frames of an exchange, or is nil.
func (s *Store) Add(e *event.Event, x *decode.Exchange) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.err != nil {
		return
	}
	last := s.segments[len(s.segments)-1]
	start := len(last.unwrittenData)
	packed, profile := s.packer.pack(last.unwrittenData, e, x != nil)
	if x != nil && e.Kind == event.ZooKeeperExchange {
		packed = s.blanker.appendZooKeeperFrames(packed, e, x)
	} else if x != nil {
		packed = s.blanker.appendFrames(packed, e, x)
	}
	last.unwrittenData = packed
	last.addRow(e, profile, len(packed)-start)
	s.next++
	if len(packed) >= writeBytes {
		s.err = last.write()
	}
	if window := s.options.WindowBytes; window > 0 && s.err == nil && last.size() >= window/segmentsInWindow {
		s.err = s.rotate()
	}
}

func (s *Store) rotate() error {
	full := s.segments[len(s.segments)-1]
	if err := full.write(); err != nil {
		return err
	}
	full.unwrittenData = nil
	full.unwrittenRows = nil
	fresh, err := newSegment(s.next)
	if err != nil {
		return err
	}
	s.segments = append(s.segments, fresh)
	// A large frame can make a segment larger than its share.
	for len(s.segments) > segmentsInWindow || len(s.segments) > 2 && s.size() > s.options.WindowBytes {
		s.segments[0].close()
		s.segments = slices.Delete(s.segments, 0, 1)
	}
	return nil
}

func (s *Store) size() (bytes int64) {
	for _, segment := range s.segments {
		bytes += segment.size()
	}
	return bytes
}

// Extent says what a Store holds.
type Extent struct {
	// First is the id of the oldest event, and Next follows that of the newest.
	First, Next int64
	// Err is why events are no longer stored, such as a full disk.
	Err error
}

// Extent returns what is there now.
func (s *Store) Extent() Extent {
	s.mu.Lock()
	defer s.mu.Unlock()
	return Extent{First: s.segments[0].first, Next: s.next, Err: s.err}
}

// views writes what is buffered, and returns what can then be read.
func (s *Store) views() []view {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.err == nil {
		s.err = s.segments[len(s.segments)-1].write()
	}
	views := make([]view, len(s.segments))
	for i, segment := range s.segments {
		views[i] = view{segment: segment, rows: segment.writtenRows, periods: slices.Clone(segment.periods)}
	}
	return views
}

// Close removes the files.
func (s *Store) Close() {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, segment := range s.segments {
		segment.close()
	}
	s.err = errors.New("the store is closed")
}
