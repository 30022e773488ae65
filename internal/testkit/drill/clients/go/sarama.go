package main

import (
	"log"
	"time"

	"github.com/IBM/sarama"
)

func saramaConfig() *sarama.Config {
	config := sarama.NewConfig()
	config.ClientID = clientID
	config.Metadata.AllowAutoTopicCreation = false
	config.Net.DialTimeout = requestTimeout
	config.Net.ReadTimeout = requestTimeout
	config.Net.SASL.Enable = user != ""
	config.Net.SASL.User = user
	config.Net.SASL.Password = password

	config.Producer.Partitioner = sarama.NewManualPartitioner
	config.Producer.Return.Successes = true
	config.Producer.RequiredAcks = sarama.RequiredAcks(acks)
	config.Producer.Idempotent = idempotent
	if idempotent {
		config.Net.MaxOpenRequests = 1
	}
	// sarama has no delivery timeout, so the retries are made to last about as long.
	config.Producer.Retry.Backoff = backoff
	config.Producer.Retry.Max = int(deliveryTimeout / backoff)

	config.Consumer.Offsets.Initial = sarama.OffsetOldest
	config.Consumer.Offsets.AutoCommit.Enable = autoCommit
	config.Consumer.Offsets.AutoCommit.Interval = commitInterval
	config.Consumer.Group.Session.Timeout = sessionTimeout
	config.Consumer.Group.Heartbeat.Interval = heartbeat
	if readCommitted {
		config.Consumer.IsolationLevel = sarama.ReadCommitted
	}
	return config
}

func saramaProducer(config *sarama.Config) (sarama.AsyncProducer, error) {
	producer, err := sarama.NewAsyncProducer(bootstrap, config)
	if err != nil {
		return nil, err
	}
	go func() {
		for stored := range producer.Successes() {
			stored.Metadata.(record).logOutcome(stored.Offset, nil)
		}
	}()
	go func() {
		for failure := range producer.Errors() {
			failure.Msg.Metadata.(record).logOutcome(-1, failure.Err)
		}
	}()
	return producer, nil
}

func saramaSend(producer sarama.AsyncProducer, r record) {
	producer.Input() <- &sarama.ProducerMessage{
		Topic:     topic,
		Partition: r.partition,
		Value:     sarama.ByteEncoder(r.value()),
		Metadata:  r,
	}
}

func saramaProduce() error {
	producer, err := saramaProducer(saramaConfig())
	if err != nil {
		return err
	}
	return sendInput(func(r record) { saramaSend(producer, r) })
}

func saramaTransact() error {
	config := saramaConfig()
	config.Producer.Transaction.ID = clientID
	producer, err := saramaProducer(config)
	if err != nil {
		return err
	}
	if err := producer.BeginTxn(); err != nil {
		return err
	}
	r := record{size: 1}
	r.logSent()
	saramaSend(producer, r)
	if err := awaitEndOfInput(); err != nil {
		return err
	}
	return producer.CommitTxn()
}

func saramaConsume() error {
	consumer, err := sarama.NewConsumerGroup(bootstrap, group, saramaConfig())
	if err != nil {
		return err
	}
	ctx := untilExit()
	for ctx.Err() == nil {
		if err := consumer.Consume(ctx, []string{topic}, saramaHandler{}); err != nil {
			log.Print(err)
			time.Sleep(backoff)
		}
	}
	return consumer.Close()
}

type saramaHandler struct{}

func (saramaHandler) Setup(sarama.ConsumerGroupSession) error   { return nil }
func (saramaHandler) Cleanup(sarama.ConsumerGroupSession) error { return nil }

// ConsumeClaim ends the session by returning. The next starts at the last commit.
func (saramaHandler) ConsumeClaim(session sarama.ConsumerGroupSession, claim sarama.ConsumerGroupClaim) error {
	var timer commitTimer
	for message := range claim.Messages() {
		if !process(message.Partition, message.Offset) {
			return nil
		}
		if !misbehaves("stops_committing") {
			session.MarkMessage(message, "")
		}
		if timer.due() {
			session.Commit()
			logEvent("committed", message.Partition, -1, message.Offset+1, "")
		}
	}
	return nil
}
