//go:build linux

package main

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"kafkatap/internal/testkit/lab"
)

const perfRecords = "1000000"

// realKafka runs Kafka's own performance tools, directly and through the proxy.
func (b *bench) realKafka() (err error) {
	cluster, err := lab.Start(lab.Options{Brokers: 1})
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, cluster.Close()) }()
	direct := cluster.Bootstrap(lab.Plaintext)
	tap := b.contenders()[1]
	if err := tap.launch(direct); err != nil {
		return err
	}
	defer tap.stop()
	var produced, consumed [2][]float64
	// The first round only warms the broker up.
	for round := range min(b.rounds, 3) + 1 {
		for i, addr := range []string{direct, tap.addr} {
			wrote, read, err := perfRun(cluster, addr, fmt.Sprint("perf-", round, "-", i))
			if err != nil {
				return err
			}
			if round > 0 {
				produced[i] = append(produced[i], wrote)
				consumed[i] = append(consumed[i], read)
			}
		}
	}
	header("Route", "kafka-producer-perf-test", "kafka-consumer-perf-test")
	for i, route := range []string{"direct", "through kafkatap"} {
		fmt.Printf("| %s | %.0f records/s | %.0f records/s |\n", route, median(produced[i]), median(consumed[i]))
	}
	return nil
}

// perfRun returns the records a second that were written and read.
func perfRun(cluster *lab.Cluster, addr, topic string) (wrote, read float64, err error) {
	tool := func(class, args string) (lastLine string) {
		if err == nil {
			lastLine, err = cluster.RunTool(context.Background(), class, strings.Fields("--bootstrap-server "+addr+" --topic "+topic+" "+args)...)
		}
		lastLine = strings.TrimSpace(lastLine)
		return lastLine[strings.LastIndexByte(lastLine, '\n')+1:]
	}
	tool("TopicCommand", "--create --partitions 3")
	producer := tool("ProducerPerformance", "--record-size 1024 --throughput -1 --num-records "+perfRecords)
	consumer := strings.Split(tool("ConsumerPerformance", "--num-records "+perfRecords), ", ")
	tool("TopicCommand", "--delete")
	if err != nil {
		return 0, 0, err
	}
	if _, err = fmt.Sscanf(producer, perfRecords+" records sent, %f", &wrote); err == nil {
		// The last column leaves out the time that joining the group took.
		read, err = strconv.ParseFloat(consumer[len(consumer)-1], 64)
	}
	return wrote, read, err
}
