package main

import (
	"context"
	"log"
	"os"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/sasl/plain"
)

func franzClient(options ...kgo.Opt) (*kgo.Client, error) {
	options = append(options,
		kgo.SeedBrokers(bootstrap...),
		kgo.ClientID(clientID),
		kgo.RequestTimeoutOverhead(requestTimeout/2),
		kgo.ProduceRequestTimeout(requestTimeout/2),
		kgo.DefaultProduceTopic(topic),
		kgo.RecordPartitioner(kgo.ManualPartitioner()),
		kgo.ProducerBatchCompression(kgo.NoCompression()),
		kgo.WithLogger(kgo.BasicLogger(os.Stderr, kgo.LogLevelWarn, nil)),
	)
	if user != "" {
		options = append(options, kgo.SASL(plain.Auth{User: user, Pass: password}.AsMechanism()))
	}
	return kgo.NewClient(options...)
}

func franzSend(client *kgo.Client, r record) {
	message := &kgo.Record{Partition: r.partition, Value: r.value()}
	client.Produce(context.Background(), message, func(stored *kgo.Record, err error) {
		r.logOutcome(stored.Offset, err)
	})
}

func franzProduce() error {
	options := []kgo.Opt{kgo.RecordDeliveryTimeout(deliveryTimeout)}
	if !idempotent {
		options = append(options, kgo.DisableIdempotentWrite())
	}
	if acks == 1 {
		options = append(options, kgo.RequiredAcks(kgo.LeaderAck()))
	}
	client, err := franzClient(options...)
	if err != nil {
		return err
	}
	defer client.Close()
	return sendInput(func(r record) { franzSend(client, r) })
}

func franzTransact() error {
	client, err := franzClient(kgo.TransactionalID(clientID), kgo.TransactionTimeout(time.Minute))
	if err != nil {
		return err
	}
	defer client.Close()
	if err := client.BeginTransaction(); err != nil {
		return err
	}
	r := record{size: 1}
	r.logSent()
	franzSend(client, r)
	if err := awaitEndOfInput(); err != nil {
		return err
	}
	return client.EndTransaction(context.Background(), kgo.TryCommit)
}

func franzConsumerOptions() []kgo.Opt {
	options := []kgo.Opt{
		kgo.ConsumerGroup(group),
		kgo.ConsumeTopics(topic),
		kgo.SessionTimeout(sessionTimeout),
		kgo.HeartbeatInterval(heartbeat),
		kgo.FetchMaxWait(fetchWait),
	}
	if autoCommit {
		options = append(options, kgo.AutoCommitMarks(), kgo.AutoCommitInterval(commitInterval))
	} else {
		options = append(options, kgo.DisableAutoCommit())
	}
	if readCommitted {
		options = append(options, kgo.FetchIsolationLevel(kgo.ReadCommitted()))
	}
	if os.Getenv("GROUP_PROTOCOL") == "consumer" {
		options = append(options, kgo.ServerSideBalancer())
	}
	if os.Getenv("SMALL_FETCHES") == "true" {
		options = append(options, kgo.FetchMaxPartitionBytes(2048))
	}
	return options
}

func franzConsume() error {
	client, err := franzClient(franzConsumerOptions()...)
	if err != nil {
		return err
	}
	defer client.Close()
	ctx := untilExit()
	var timer commitTimer
	for ctx.Err() == nil {
		fetches := client.PollFetches(ctx)
		fetches.EachError(func(_ string, _ int32, err error) { log.Print(err) })
		fetches.EachPartition(func(p kgo.FetchTopicPartition) { franzHandle(client, p.Records) })
		if timer.due() {
			franzCommit(ctx, client)
		}
	}
	return nil
}

func franzHandle(client *kgo.Client, records []*kgo.Record) {
	for _, r := range records {
		if !process(r.Partition, r.Offset) {
			franzSeek(client, r.Partition, r.Offset)
			return
		}
		if misbehaves("seeks_ahead") {
			os.Remove(os.Getenv("TRIGGER"))
			franzSeek(client, r.Partition, r.Offset+2000)
			return
		}
		if !misbehaves("stops_committing") {
			client.MarkCommitRecords(r)
		}
	}
}

func franzSeek(client *kgo.Client, partition int32, offset int64) {
	client.SetOffsets(map[string]map[int32]kgo.EpochOffset{topic: {partition: {Epoch: -1, Offset: offset}}})
}

func franzCommit(ctx context.Context, client *kgo.Client) {
	offsets := client.UncommittedOffsets()
	if err := client.CommitUncommittedOffsets(ctx); err != nil {
		log.Print(err)
		return
	}
	for partition, position := range offsets[topic] {
		logEvent("committed", partition, -1, position.Offset, "")
	}
}
