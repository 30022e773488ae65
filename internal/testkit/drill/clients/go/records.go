package main

import (
	"bufio"
	"bytes"
	"context"
	"fmt"
	"io"
	"os"
	"strings"
	"time"
)

type record struct {
	partition int32
	id        int
	size      int
}

func (r record) value() []byte { return bytes.Repeat([]byte("x"), r.size) }

func (r record) logSent() { logEvent("sent", r.partition, r.id, -1, "") }

func (r record) logOutcome(offset int64, err error) {
	if err != nil {
		reason, _, _ := strings.Cut(err.Error(), "\n")
		logEvent("failed", r.partition, r.id, -1, reason)
		return
	}
	logEvent("acknowledged", r.partition, r.id, offset, "")
}

func logEvent(event string, partition int32, id int, offset int64, text string) {
	line := fmt.Sprintf("%d %s %d %d %d %s", time.Now().UnixMilli(), event, partition, id, offset, text)
	fmt.Println(strings.TrimSpace(line))
}

// sendInput calls send for each record that stdin asks for.
func sendInput(send func(record)) error {
	lines := bufio.NewScanner(os.Stdin)
	for lines.Scan() {
		var r record
		if _, err := fmt.Sscan(lines.Text(), &r.partition, &r.id, &r.size); err != nil {
			return err
		}
		r.logSent()
		send(r)
	}
	return lines.Err()
}

func awaitEndOfInput() error {
	_, err := io.Copy(io.Discard, os.Stdin)
	return err
}

// process is the consumers' handler. It reports whether the record is done with.
func process(partition int32, offset int64) bool {
	for misbehaves("stops_polling") {
		time.Sleep(100 * time.Millisecond)
	}
	time.Sleep(work)
	logEvent("processed", partition, -1, offset, "")
	if misbehaves("poison") {
		time.Sleep(backoff)
		return false
	}
	return true
}

// untilExit returns a context that ends when the consumer is to leave its group.
func untilExit() context.Context {
	ctx, cancel := context.WithCancel(context.Background())
	go func() {
		defer cancel()
		for !misbehaves("member_exits") {
			time.Sleep(100 * time.Millisecond)
		}
	}()
	return ctx
}

// commitTimer paces the application's own commits.
type commitTimer struct{ last time.Time }

func (t *commitTimer) due() bool {
	if autoCommit || misbehaves("stops_committing") || time.Since(t.last) < commitInterval {
		return false
	}
	t.last = time.Now()
	return true
}
