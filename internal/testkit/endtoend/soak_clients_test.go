//go:build integration && linux

package endtoend

import (
	"bytes"
	"context"
	"encoding/binary"
	"fmt"
	"sync"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
)

// A lot is a run of numbered records that have one outcome: for a transactional
// producer, one transaction. Record N goes to partition N mod 3.
// A long soak has larger lots, so that it does not wait on thousands of commits.
func lotSize() int { return partitions * max(30, *soakRecords/1000) }

type lotOutcome int

const (
	committed lotOutcome = iota
	aborted
	// inDoubt is a transaction whose end failed. It may arrive whole, or not at all.
	inDoubt
)

type producer struct {
	topic         string
	transactional bool
	client        *kgo.Client
	connect       func() *kgo.Client
	lots          []lotOutcome
	committed     int
}

func (s *soak) newProducer(t *testing.T, name string, transactional bool) *producer {
	p := &producer{topic: s.createTopic(t, name, 3), transactional: transactional}
	options := []kgo.Opt{kgo.ClientID(name), kgo.ProducerBatchMaxBytes(int32(20 * lotSize())), kgo.StopProducerOnDataLossDetected()}
	if transactional {
		options = append(options, kgo.TransactionalID(p.topic), kgo.TransactionTimeout(10*time.Minute))
	}
	p.connect = func() *kgo.Client { return newClient(t, s.host, s.address, options...) }
	p.client = p.connect()
	return p
}

func recordValue(n int) []byte {
	return bytes.Repeat(binary.BigEndian.AppendUint32(nil, uint32(n)), 25)
}

func (p *producer) sendLot(t *testing.T) error {
	ctx, cancel := context.WithTimeout(t.Context(), waitLimit)
	defer cancel()
	var records []*kgo.Record
	for n := len(p.lots) * lotSize(); len(records) < lotSize(); n++ {
		records = append(records, &kgo.Record{Topic: p.topic, Partition: int32(n % partitions), Value: recordValue(n)})
	}
	outcome := committed
	if !p.transactional {
		if err := p.client.ProduceSync(ctx, records...).FirstErr(); err != nil {
			return err
		}
	} else {
		if len(p.lots)%10 == 9 {
			outcome = aborted
		}
		err := p.transact(ctx, records, outcome)
		if ctx.Err() != nil {
			return ctx.Err()
		} else if err != nil {
			// As an application would, start again, which settles the transaction.
			t.Logf("transaction %d failed: %v", len(p.lots), err)
			p.client.Close()
			p.client = p.connect()
			if outcome == committed {
				outcome = inDoubt
			}
		}
	}
	p.lots = append(p.lots, outcome)
	if outcome == committed {
		p.committed += lotSize()
	}
	return nil
}

func (p *producer) transact(ctx context.Context, records []*kgo.Record, outcome lotOutcome) error {
	if err := p.client.BeginTransaction(); err != nil {
		return err
	}
	if err := p.client.ProduceSync(ctx, records...).FirstErr(); err != nil {
		return err
	}
	return p.client.EndTransaction(ctx, outcome == committed)
}

// consumer reads what was committed.
type consumer struct {
	client *kgo.Client
	mu     sync.Mutex
	// numbers holds what each partition of each topic gave, in order.
	numbers map[string]*[partitions][]int
}

func (s *soak) newConsumer(t *testing.T, producers []*producer) *consumer {
	c := &consumer{numbers: map[string]*[partitions][]int{}}
	var topics []string
	for _, p := range producers {
		topics, c.numbers[p.topic] = append(topics, p.topic), new([partitions][]int)
	}
	c.client = newClient(t, s.host, s.address, kgo.ConsumeTopics(topics...), kgo.FetchIsolationLevel(kgo.ReadCommitted()))
	go func() {
		for fetches := (kgo.Fetches{}); !fetches.IsClientClosed(); fetches = c.client.PollFetches(context.Background()) {
			c.mu.Lock()
			fetches.EachRecord(func(r *kgo.Record) {
				n := int(binary.BigEndian.Uint32(r.Value))
				if !bytes.Equal(r.Value, recordValue(n)) {
					n = -1
				}
				list := &c.numbers[r.Topic][r.Partition]
				*list = append(*list, n)
			})
			c.mu.Unlock()
		}
	}()
	return c
}

// caughtUp succeeds when each partition has given the last record committed to it.
func (c *consumer) caughtUp(p *producer) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	end := len(p.lots)
	for end > 0 && p.lots[end-1] != committed {
		end--
	}
	for partition, numbers := range c.numbers[p.topic] {
		if last := end*lotSize() - partitions + partition; len(numbers) == 0 || numbers[len(numbers)-1] < last {
			return fmt.Errorf("%s-%d has not given record %d", p.topic, partition, last)
		}
	}
	return nil
}

func (c *consumer) verify(t *testing.T, p *producer) {
	c.mu.Lock()
	defer c.mu.Unlock()
	arrived := make([]int, len(p.lots))
	for partition, numbers := range c.numbers[p.topic] {
		previous := -1
		for _, n := range numbers {
			if n <= previous || n%partitions != partition {
				t.Fatalf("%s-%d gave record %d after %d (-1 is a damaged one)", p.topic, partition, n, previous)
			}
			previous = n
			arrived[n/lotSize()]++
		}
	}
	counts := map[lotOutcome]int{}
	for lot, outcome := range p.lots {
		counts[outcome] += lotSize()
		if n := arrived[lot]; outcome == committed && n != lotSize() || outcome == aborted && n != 0 || n%lotSize() != 0 {
			t.Errorf("%s: %d records of lot %d arrived, whose outcome is %d", p.topic, n, lot, outcome)
		}
	}
	t.Logf("%s: %d records committed, %d aborted, %d in doubt", p.topic, counts[committed], counts[aborted], counts[inDoubt])
}
