//go:build linux

package main

import (
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"

	"kafkatap/internal/testkit/kafkatest"
)

const (
	clusterTopics, topicPartitions = 1000, 100
	clusterGroups                  = 20_000
)

// strains are the loads that take memory. Each method makes one round of one.
type strains struct {
	broker      standIn
	proxy, http string
	// explorer is its address, once the proxy has printed that.
	explorer atomic.Pointer[string]
	checked  atomic.Int64
	// serial makes each new client's names.
	serial atomic.Int64

	hugeRequests, largeFrames []call
	metadata                  call
	committed, produced       []byte
}

func newStrains() *strains {
	s := &strains{broker: standIn{responses: map[[4]byte][]byte{}}}
	s.committed = s.broker.answers(&kmsg.OffsetCommitResponse{Version: 2})
	s.produced = s.broker.answers(&kmsg.ProduceResponse{Version: 8})
	noTopics := s.broker.answers(&kmsg.MetadataResponse{Version: 1})
	// The second is just within the limit on elements, and so costs more.
	s.hugeRequests = []call{{emptyNames(30_000_000), noTopics}, {emptyNames(999_000), noTopics}}
	s.metadata = newCall(&kmsg.MetadataRequest{Version: 11}, "admin", s.broker.answers(largeCluster()))
	for i, size := range []int{100_000, 1_000_000, 10_000_000, 50_000_000} {
		const recordBytes = 100_000
		records := slices.Repeat(kafkatest.Batch(0, []byte(strings.Repeat("x", recordBytes))), size/recordBytes)
		fetched := kmsg.NewFetchResponseTopicPartition()
		fetched.RecordBatches = records
		version := int16(8 + i)
		response := s.broker.answers(&kmsg.FetchResponse{Version: version, Topics: []kmsg.FetchResponseTopic{{Topic: "large", Partitions: []kmsg.FetchResponseTopicPartition{fetched}}}})
		fetch := &kmsg.FetchRequest{Version: version, ReplicaID: -1, Topics: []kmsg.FetchRequestTopic{{Topic: "large", Partitions: []kmsg.FetchRequestTopicPartition{{}}}}}
		s.largeFrames = append(s.largeFrames, newCall(produceTo("large", records), "large", s.produced), newCall(fetch, "large", response))
	}
	return s
}

func emptyNames(count int) []byte {
	frame := kafkatest.RequestFrame(&kmsg.MetadataRequest{Version: 1}, 0, "greedy")
	binary.BigEndian.PutUint32(frame[len(frame)-4:], uint32(count))
	frame = append(frame, make([]byte, 2*count)...)
	binary.BigEndian.PutUint32(frame, uint32(len(frame)-4))
	return sealed(frame)
}

// largeCluster lists no brokers, so that the proxy has no byte to rewrite.
func largeCluster() *kmsg.MetadataResponse {
	response := &kmsg.MetadataResponse{Version: 11}
	for i := range clusterTopics {
		topic := kmsg.MetadataResponseTopic{Topic: new(fmt.Sprint("topic-", i)), TopicID: [16]byte{1, byte(i >> 8), byte(i)}}
		for index := range int32(topicPartitions) {
			replicas := []int32{index % 3, (index + 1) % 3, (index + 2) % 3}
			topic.Partitions = append(topic.Partitions, kmsg.MetadataResponseTopicPartition{Partition: index, Leader: replicas[0], Replicas: replicas, ISR: replicas})
		}
		response.Topics = append(response.Topics, topic)
	}
	return response
}

func produceTo(topic string, records []byte) kmsg.Request {
	return &kmsg.ProduceRequest{Version: 8, Acks: -1, Topics: []kmsg.ProduceRequestTopic{{Topic: topic, Partitions: []kmsg.ProduceRequestTopicPartition{{Records: records}}}}}
}

func (s *strains) commit(clientID, group, topic string) call {
	request := &kmsg.OffsetCommitRequest{Version: 2, Group: group, Generation: -1, Topics: []kmsg.OffsetCommitRequestTopic{{
		Topic: topic, Partitions: []kmsg.OffsetCommitRequestTopicPartition{{Offset: 1}},
	}}}
	return newCall(request, clientID, s.committed)
}

func (s *strains) connect() (checkedClient, error) {
	conn, err := net.Dial("tcp", s.proxy)
	if err != nil {
		return checkedClient{}, err
	}
	return checkedClient{conn.(*net.TCPConn), &s.checked}, nil
}

// visit makes calls on a connection of their own.
func (s *strains) visit(calls ...call) error {
	client, err := s.connect()
	if err != nil {
		return err
	}
	defer client.close()
	return client.make(calls...)
}

func together(count int, work func(i int) error) error {
	errs := make([]error, count)
	var workers sync.WaitGroup
	for i := range count {
		workers.Go(func() { errs[i] = work(i) })
	}
	workers.Wait()
	return errors.Join(errs...)
}

func (s *strains) hugeMetadata() error { return s.visit(s.hugeRequests...) }

func (s *strains) eightLargeClients() error {
	return together(8, func(i int) error { return s.visit(slices.Concat(s.largeFrames[i:], s.largeFrames[:i])...) })
}

// describeCluster shows the proxy a large cluster, in which each client has 50 groups.
func (s *strains) describeCluster() error {
	if err := s.visit(s.metadata); err != nil {
		return err
	}
	const groupsEach = 50
	for client := range clusterGroups / groupsEach {
		var calls []call
		for i := client * groupsEach; i < (client+1)*groupsEach; i++ {
			calls = append(calls, s.commit(fmt.Sprint("app-", client), fmt.Sprint("group-", i), fmt.Sprint("topic-", i%clusterTopics)))
		}
		if err := s.visit(calls...); err != nil {
			return err
		}
	}
	return nil
}

func (s *strains) clusterAndPages() error {
	if err := s.describeCluster(); err != nil {
		return err
	}
	pages := []string{"/", "/report.json", "/metrics"}
	return together(3*len(pages), func(i int) error {
		return getPage("http://"+s.http+pages[i%len(pages)], discard)
	})
}

// visitExplorer asks for the overview, the newest events, and a filter that opens every body.
func (s *strains) visitExplorer() error {
	var address *string
	for end := time.Now().Add(time.Minute); address == nil && time.Now().Before(end); {
		time.Sleep(time.Second)
		address = s.explorer.Load()
	}
	if address == nil {
		return errors.New("the proxy has not printed the explorer's address")
	}
	for _, page := range []string{"report", "events?count=100&last", "events?count=100&q=request.acks==1"} {
		if err := getPage(*address+page, discard); err != nil {
			return err
		}
	}
	return nil
}

func discard(body io.Reader) error {
	_, err := io.Copy(io.Discard, body)
	return err
}

func getPage(address string, read func(io.Reader) error) error {
	response, err := http.Get(address)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return fmt.Errorf("%s: %s", address, response.Status)
	}
	return read(response.Body)
}

// reported counts the partitions and groups in the live report.
func (s *strains) reported() (partitions, groups int, err error) {
	var report struct {
		Topics []struct{ Partitions []struct{} }
		Groups []struct{}
	}
	err = getPage("http://"+s.http+"/report.json", func(body io.Reader) error { return json.NewDecoder(body).Decode(&report) })
	for _, topic := range report.Topics {
		partitions += len(topic.Partitions)
	}
	return partitions, len(report.Groups), err
}

// newNames makes connections one after another, each with a new client id, group and topic.
func (s *strains) newNames(connections int) error {
	const workers = 4
	batch := kafkatest.Batch(0, []byte("x"))
	return together(workers, func(int) error {
		for range connections / workers {
			name := fmt.Sprintf("n%xx", s.serial.Add(1))
			if err := s.visit(newCall(produceTo(name, batch), name, s.produced), s.commit(name, name, name)); err != nil {
				return err
			}
		}
		return nil
	})
}

// longNames keeps 3,000 clients connected, with ids and groups of 30 KB.
func (s *strains) longNames() error {
	for range 3000 {
		client, err := s.connect()
		if err != nil {
			return err
		}
		defer client.close()
		name := strings.Repeat("n", 30_000) + fmt.Sprintf("%xx", s.serial.Add(1))
		if err := client.make(s.commit(name, name, "topic-0")); err != nil {
			return err
		}
	}
	return nil
}
