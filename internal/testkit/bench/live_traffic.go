//go:build linux

package main

import (
	"bufio"
	"encoding/binary"
	"encoding/json"
	"net"
	"os"
	"slices"
	"time"
)

const (
	// These addresses exist only inside the benchmark's own namespaces.
	liveBroker      = "10.21.0.1"
	liveClient      = "10.21.0.2"
	liveConnections = 8
	liveSpan        = 4 * time.Second
	brokerRole      = "broker"
)

// traffic is what the client is asked to send. Its JSON is the client's role.
type traffic struct {
	RecordBytes int
	// Burst is how many requests go in one write.
	Burst int
	// PerSecond counts requests. Zero is as many as can be sent.
	PerSecond float64
}

// sent is what the client reports.
type sent struct {
	Requests, Bytes int
	Seconds         float64
}

// playRole runs one end of the live traffic, inside its namespace.
func playRole(role string) error {
	const addr = liveBroker + ":9092"
	if role == brokerRole {
		listener, err := net.Listen("tcp", addr)
		if err == nil {
			respond(batchingListener{listener})
		}
		return err
	}
	var t traffic
	if err := json.Unmarshal([]byte(role), &t); err != nil {
		return err
	}
	if err := awaitListener(addr); err != nil {
		return err
	}
	total, err := t.send(addr)
	if err != nil {
		return err
	}
	return json.NewEncoder(os.Stdout).Encode(total)
}

func (t traffic) send(addr string) (total sent, err error) {
	frames := slices.Repeat(produceFrame(t.RecordBytes), t.Burst)
	clients := make([]*client, liveConnections)
	for i := range clients {
		if clients[i], err = dial(addr, frames); err != nil {
			return total, err
		}
		defer clients[i].Close()
	}
	begun := time.Now()
	for time.Since(begun) < liveSpan {
		if err := t.sendRound(clients); err != nil {
			return total, err
		}
		total.Requests += len(clients) * t.Burst
		total.Bytes += len(clients) * len(frames)
		if t.PerSecond > 0 {
			due := time.Duration(float64(total.Requests) / t.PerSecond * float64(time.Second))
			time.Sleep(due - time.Since(begun))
		}
	}
	total.Seconds = time.Since(begun).Seconds()
	return total, nil
}

// sendRound writes a burst on each connection, and then reads the answers.
func (t traffic) sendRound(clients []*client) error {
	for _, c := range clients {
		for frame := range slices.Chunk(c.frame, len(c.frame)/t.Burst) {
			c.sent++
			binary.BigEndian.PutUint32(frame[8:], c.sent)
		}
		if _, err := c.Write(c.frame); err != nil {
			return err
		}
	}
	for _, c := range clients {
		for range t.Burst {
			if err := c.receive(); err != nil {
				return err
			}
		}
	}
	return nil
}

// batchingListener answers a burst in one write. With a write for each answer,
// the responder would be slower than what is measured.
type batchingListener struct{ net.Listener }

func (l batchingListener) Accept() (net.Conn, error) {
	conn, err := l.Listener.Accept()
	return batchingConn{conn, bufio.NewWriter(conn)}, err
}

type batchingConn struct {
	net.Conn
	out *bufio.Writer
}

func (c batchingConn) Write(b []byte) (int, error) { return c.out.Write(b) }

func (c batchingConn) Read(b []byte) (int, error) {
	if err := c.out.Flush(); err != nil {
		return 0, err
	}
	return c.Conn.Read(b)
}
