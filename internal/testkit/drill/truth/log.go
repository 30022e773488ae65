package truth

import (
	"bufio"
	"bytes"
	"fmt"
	"strings"
	"time"
)

// Event is what a line of an application's log records.
type Event string

// The events. ../clients/README.md describes them.
const (
	Sent         Event = "sent"
	Acknowledged Event = "acknowledged"
	Failed       Event = "failed"
	Processed    Event = "processed"
	Committed    Event = "committed"
)

// Entry is one line of a log. ID and Offset are -1 where they are not known.
type Entry struct {
	Time      time.Time
	Event     Event
	Partition int32
	ID        int
	Offset    int64
}

// ParseLog reads a log. It leaves out a last line that is still being written.
func ParseLog(log []byte) ([]Entry, error) {
	whole := log[:bytes.LastIndexByte(log, '\n')+1]
	lines := bufio.NewScanner(bytes.NewReader(whole))
	var entries []Entry
	for lines.Scan() {
		var e Entry
		var millis int64
		_, err := fmt.Fscan(strings.NewReader(lines.Text()), &millis, &e.Event, &e.Partition, &e.ID, &e.Offset)
		if err != nil {
			return nil, fmt.Errorf("line %d is not TIME EVENT PARTITION ID OFFSET: %w", len(entries)+1, err)
		}
		e.Time = time.UnixMilli(millis).UTC()
		entries = append(entries, e)
	}
	return entries, lines.Err()
}
