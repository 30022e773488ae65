//go:build linux

package main

import (
	"bufio"
	"encoding/binary"
	"io"
	"net"
	"slices"

	"github.com/twmb/franz-go/pkg/kmsg"

	"kafkatap/internal/testkit/kafkatest"
)

// The versions are those whose responses a proxy must watch for addresses, and
// that kafka-proxy knows too.
const produceVersion, fetchVersion = 10, 16

func produceFrame(size int) []byte {
	return kafkatest.RequestFrame(&kmsg.ProduceRequest{Version: produceVersion, Acks: -1, Topics: []kmsg.ProduceRequestTopic{{
		Topic: "orders", Partitions: []kmsg.ProduceRequestTopicPartition{{Records: kafkatest.Batch(0, make([]byte, size))}},
	}}}, 0, "bench")
}

func fetchFrame() []byte {
	request := kmsg.NewFetchRequest()
	request.Version = fetchVersion
	request.Topics = []kmsg.FetchRequestTopic{{TopicID: [16]byte{1}, Partitions: []kmsg.FetchRequestTopicPartition{kmsg.NewFetchRequestTopicPartition()}}}
	return kafkatest.RequestFrame(&request, 0, "bench")
}

const fetchBytes = 1 << 20

// respond gives canned answers to Produce and Fetch, and hangs up on the rest,
// until the listener is closed.
func respond(listener net.Listener) {
	fetched := kmsg.NewFetchResponseTopicPartition()
	fetched.RecordBatches = slices.Repeat(kafkatest.Batch(0, make([]byte, fetchBytes/64)), 64)
	answers := [][]byte{
		kafkatest.ResponseFrame(&kmsg.ProduceResponse{Version: produceVersion, Topics: []kmsg.ProduceResponseTopic{{
			Topic: "orders", Partitions: []kmsg.ProduceResponseTopicPartition{kmsg.NewProduceResponseTopicPartition()},
		}}}, 0),
		kafkatest.ResponseFrame(&kmsg.FetchResponse{Version: fetchVersion, Topics: []kmsg.FetchResponseTopic{{
			TopicID: [16]byte{1}, Partitions: []kmsg.FetchResponseTopicPartition{fetched},
		}}}, 0),
	}
	for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
		go answer(conn, answers)
	}
}

func answer(conn net.Conn, answers [][]byte) {
	defer conn.Close()
	in := bufio.NewReaderSize(conn, 64<<10)
	var head [12]byte
	for {
		if _, err := io.ReadFull(in, head[:]); err != nil || int(binary.BigEndian.Uint16(head[4:])) >= len(answers) {
			return
		}
		if _, err := in.Discard(int(binary.BigEndian.Uint32(head[:])) + 4 - len(head)); err != nil {
			return
		}
		canned := answers[head[5]]
		if _, err := (&net.Buffers{canned[:4], head[8:], canned[8:]}).WriteTo(conn); err != nil {
			return
		}
	}
}
