//go:build linux

package main

import (
	"bufio"
	"encoding/binary"
	"errors"
	"fmt"
	"net"
	"slices"
	"sync"
	"time"
)

// client sends one request again and again, and checks each answer's id.
type client struct {
	net.Conn
	in             *bufio.Reader
	frame          []byte
	sent, answered uint32
	bytes          int
}

func dial(addr string, frame []byte) (*client, error) {
	conn, err := net.Dial("tcp", addr)
	if err != nil {
		return nil, err
	}
	return &client{Conn: conn, in: bufio.NewReaderSize(conn, 16<<10), frame: frame}, conn.SetDeadline(time.Now().Add(2 * time.Minute))
}

func (c *client) send() error {
	c.sent++
	binary.BigEndian.PutUint32(c.frame[8:], c.sent)
	n, err := c.Write(c.frame)
	c.bytes += n
	return err
}

func (c *client) receive() error {
	head, err := c.in.Peek(8)
	if err != nil {
		return err
	}
	c.answered++
	if binary.BigEndian.Uint32(head[4:]) != c.answered {
		return fmt.Errorf("response %d has another id", c.answered)
	}
	n, err := c.in.Discard(4 + int(binary.BigEndian.Uint32(head)))
	c.bytes += n
	return err
}

func (c *client) exchange() error {
	if err := c.send(); err != nil {
		return err
	}
	return c.receive()
}

// flood keeps requests in flight on several connections for a time.
func flood(addr string, frame []byte, connections int, inFlight uint32, span time.Duration) (requests, bytes int, err error) {
	var mu sync.Mutex
	var all sync.WaitGroup
	end := time.Now().Add(span)
	for range connections {
		all.Go(func() {
			c, failure := dial(addr, slices.Clone(frame))
			if failure == nil {
				defer c.Close()
				failure = c.pipeline(inFlight, end)
			}
			mu.Lock()
			defer mu.Unlock()
			err = errors.Join(err, failure)
			if failure == nil {
				requests = requests + int(c.answered)
				bytes += c.bytes
			}
		})
	}
	all.Wait()
	return requests, bytes, err
}

func (c *client) pipeline(inFlight uint32, end time.Time) (err error) {
	for err == nil {
		switch waiting := c.sent - c.answered; {
		case waiting < inFlight && time.Now().Before(end):
			err = c.send()
		case waiting > 0:
			err = c.receive()
		default:
			return nil
		}
	}
	return err
}

// roundTrip returns the median time of one request at a time.
func roundTrip(addr string, span time.Duration) (time.Duration, error) {
	c, err := dial(addr, produceFrame(1<<10))
	if err != nil {
		return 0, err
	}
	defer c.Close()
	var times []time.Duration
	for end := time.Now().Add(span); err == nil && time.Now().Before(end); {
		start := time.Now()
		err = c.exchange()
		times = append(times, time.Since(start))
	}
	return median(times), err
}
