package main

import (
	"context"
	"log"
	"maps"
	"slices"
	"time"

	"github.com/segmentio/kafka-go"
	"github.com/segmentio/kafka-go/sasl"
	"github.com/segmentio/kafka-go/sasl/plain"
)

func kafkaGoLogin() sasl.Mechanism {
	if user == "" {
		return nil
	}
	return plain.Mechanism{Username: user, Password: password}
}

func kafkaGoProduce() error {
	writer := &kafka.Writer{
		Addr:         kafka.TCP(bootstrap...),
		Topic:        topic,
		Transport:    &kafka.Transport{ClientID: clientID, SASL: kafkaGoLogin()},
		RequiredAcks: kafka.RequiredAcks(acks),
		Async:        true,
		BatchTimeout: 10 * time.Millisecond,
		ReadTimeout:  requestTimeout,
		WriteTimeout: requestTimeout,
		// kafka-go has no delivery timeout, and waits up to 1 s between attempts.
		MaxAttempts: int(deliveryTimeout / time.Second),
		Balancer: kafka.BalancerFunc(func(message kafka.Message, _ ...int) int {
			return int(message.WriterData.(record).partition)
		}),
		Completion: func(messages []kafka.Message, err error) {
			for _, message := range messages {
				message.WriterData.(record).logOutcome(message.Offset, err)
			}
		},
	}
	return sendInput(func(r record) {
		message := kafka.Message{Value: r.value(), WriterData: r}
		if err := writer.WriteMessages(context.Background(), message); err != nil {
			r.logOutcome(-1, err)
		}
	})
}

func kafkaGoConsume() error {
	config := kafka.ReaderConfig{
		Brokers:           bootstrap,
		GroupID:           group,
		Topic:             topic,
		Dialer:            &kafka.Dialer{ClientID: clientID, Timeout: requestTimeout, SASLMechanism: kafkaGoLogin()},
		MaxWait:           2 * fetchWait, // kafka-go keeps a part of it for the round trip
		SessionTimeout:    sessionTimeout,
		HeartbeatInterval: heartbeat,
		ErrorLogger:       kafka.LoggerFunc(log.Printf),
	}
	if autoCommit {
		config.CommitInterval = commitInterval
	}
	if readCommitted {
		config.IsolationLevel = kafka.ReadCommitted
	}
	ctx := untilExit()
	for ctx.Err() == nil {
		reader := kafka.NewReader(config)
		kafkaGoRead(ctx, reader)
		if err := reader.Close(); err != nil {
			return err
		}
	}
	return nil
}

// kafkaGoRead returns when a record fails. The next reader starts at the last commit.
func kafkaGoRead(ctx context.Context, reader *kafka.Reader) {
	var timer commitTimer
	latest := map[int]kafka.Message{}
	for ctx.Err() == nil {
		message, err := reader.FetchMessage(ctx)
		if err != nil {
			log.Print(err)
			time.Sleep(backoff)
			continue
		}
		if !process(int32(message.Partition), message.Offset) {
			return
		}
		latest[message.Partition] = message
		if timer.due() || autoCommit && !misbehaves("stops_committing") {
			kafkaGoCommit(ctx, reader, slices.Collect(maps.Values(latest)))
		}
	}
}

// kafkaGoCommit only queues the offsets when the reader has a CommitInterval.
func kafkaGoCommit(ctx context.Context, reader *kafka.Reader, messages []kafka.Message) {
	if err := reader.CommitMessages(ctx, messages...); err != nil {
		log.Print(err)
		return
	}
	if autoCommit {
		return
	}
	for _, message := range messages {
		logEvent("committed", int32(message.Partition), -1, message.Offset+1, "")
	}
}
