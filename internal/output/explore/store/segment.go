package store

import (
	"errors"
	"fmt"
	"math"
	"os"

	"kafkatap/decode/event"
)

const (
	// writeBytes of data are gathered for one write.
	writeBytes = 256 << 10
	// blockRows are read from the index at once, or skipped by their times.
	blockRows = 2048
)

// segment is the files of a run of events. The Store's lock guards all but
// first and the files.
type segment struct {
	// first is the id of its first event.
	first       int64
	data, index *os.File

	unwrittenData, unwrittenRows []byte
	rows, writtenRows            int
	dataBytes                    int64
	// periods has the times of each block of rows.
	periods []Period
}

// view is a segment as far as it was written at one moment.
type view struct {
	*segment
	rows    int
	periods []Period
}

// Period is two times in Unix nanoseconds, both included.
type Period struct{ First, Last int64 }

// Always is the Period that holds every time.
var Always = Period{math.MinInt64, math.MaxInt64}

func (p Period) holds(time int64) bool { return p.First <= time && time <= p.Last }

func (p Period) overlaps(other Period) bool { return p.First <= other.Last && other.First <= p.Last }

func newSegment(first int64) (*segment, error) {
	data, err := newFile()
	if err != nil {
		return nil, err
	}
	index, err := newFile()
	if err != nil {
		removeFile(data)
		return nil, err
	}
	return &segment{first: first, data: data, index: index}, nil
}

// newFile returns a file that only its owner can read. Its name is removed at
// once, so that not even a crash leaves it behind. Windows refuses that, and
// removes it in removeFile.
func newFile() (*os.File, error) {
	file, err := os.CreateTemp("", "kafkatap-")
	if err != nil {
		return nil, fmt.Errorf("cannot make a temporary file: %w; set TMPDIR to a folder that can be written", err)
	}
	_ = os.Remove(file.Name())
	return file, nil
}

func removeFile(file *os.File) {
	_ = file.Close()
	_ = os.Remove(file.Name())
}

func (s *segment) close() {
	removeFile(s.data)
	removeFile(s.index)
}

func (s *segment) size() int64 { return s.dataBytes + int64(s.rows)*rowBytes }

// addRow indexes the last size bytes of data.
func (s *segment) addRow(e *event.Event, profile uint64, size int) {
	time := e.Time.UnixNano()
	if s.rows%blockRows == 0 {
		s.periods = append(s.periods, Period{time, time})
	}
	period := &s.periods[len(s.periods)-1]
	period.First = min(period.First, time)
	period.Last = max(period.Last, time)
	s.unwrittenRows = appendRow(s.unwrittenRows, e, profile, s.dataBytes, size)
	s.dataBytes += int64(size)
	s.rows++
}

func (s *segment) write() error {
	if s.rows == s.writtenRows {
		return nil
	}
	_, dataErr := s.data.Write(s.unwrittenData)
	_, indexErr := s.index.Write(s.unwrittenRows)
	if err := errors.Join(dataErr, indexErr); err != nil {
		return fmt.Errorf("cannot write a temporary file: %w; set TMPDIR to a folder with more room", err)
	}
	s.writtenRows = s.rows
	s.unwrittenData = s.unwrittenData[:0]
	s.unwrittenRows = s.unwrittenRows[:0]
	// One very large frame must not set the size of the buffer for good.
	if cap(s.unwrittenData) > 8*writeBytes {
		s.unwrittenData = nil
	}
	return nil
}

// readRows fills rows from the index, beginning with row number first.
func (s *segment) readRows(rows []byte, first int) error {
	_, err := s.index.ReadAt(rows, int64(first)*rowBytes)
	return readError(err)
}

func readError(err error) error {
	if errors.Is(err, os.ErrClosed) {
		return ErrGone
	}
	return err
}
