//go:build linux

package main

import (
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"sync/atomic"
	"time"

	"kafkatap/internal/testkit/drill/plan"
	"kafkatap/internal/testkit/lab"
)

// application is one running program of clients/.
type application struct {
	clientID string
	cmd      *exec.Cmd
	input    io.WriteCloser
	ended    chan struct{}
	// oversized is how many partitions, from 0 up, get records that are too large.
	oversized atomic.Int32
}

// start runs an application until the drill ends.
func (d *drill) start(h *host, pair plan.Pair, role, clientID string) (*application, error) {
	stdout, err := os.Create(filepath.Join(d.files.logs(), clientID+".log"))
	if err != nil {
		return nil, err
	}
	defer stdout.Close()
	stderr, err := os.Create(filepath.Join(d.files.logs(), clientID+".err"))
	if err != nil {
		return nil, err
	}
	defer stderr.Close()

	a := &application{clientID: clientID, ended: make(chan struct{})}
	a.cmd = inNamespace(h.namespace, commandLine(d.programs, pair.Library)...)
	a.cmd.Env = append(os.Environ(), d.environment(pair, role, clientID)...)
	a.cmd.Stdout = stdout
	a.cmd.Stderr = stderr
	a.input, err = a.cmd.StdinPipe()
	if err != nil {
		return nil, err
	}
	if err := a.cmd.Start(); err != nil {
		return nil, err
	}
	go func() {
		_ = a.cmd.Wait() // its stderr says why
		close(a.ended)
	}()
	d.applications = append(d.applications, a)
	return a, nil
}

func (d *drill) environment(pair plan.Pair, role, clientID string) []string {
	return []string{
		fmt.Sprint("LIBRARY=", pair.Library),
		fmt.Sprint("ROLE=", role),
		fmt.Sprint("CLIENT_ID=", clientID),
		fmt.Sprint("BOOTSTRAP=", d.cluster.Bootstrap(choose(pair.SASL, lab.SASL, lab.Plaintext))),
		fmt.Sprint("SASL_USER=", choose(pair.SASL, lab.User, "")),
		fmt.Sprint("SASL_PASSWORD=", lab.Password),
		fmt.Sprint("TOPIC=", pair.Topic),
		fmt.Sprint("REQUEST_TIMEOUT_MS=", pair.RequestTimeoutMillis),

		fmt.Sprint("ACKS=", pair.Acks),
		fmt.Sprint("IDEMPOTENT=", pair.Idempotent),
		fmt.Sprint("DELIVERY_TIMEOUT_MS=", pair.DeliveryTimeoutMillis),

		fmt.Sprint("GROUP=", pair.Group),
		fmt.Sprint("GROUP_PROTOCOL=", choose(pair.KIP848, "consumer", "classic")),
		fmt.Sprint("ISOLATION=", choose(pair.ReadCommitted, "read_committed", "read_uncommitted")),
		fmt.Sprint("COMMIT=", choose(pair.AutoCommit, "auto", "sync")),
		fmt.Sprint("COMMIT_INTERVAL_MS=", pair.CommitIntervalMillis),
		fmt.Sprint("SESSION_TIMEOUT_MS=", pair.SessionTimeoutMillis),
		fmt.Sprint("HEARTBEAT_MS=", pair.HeartbeatMillis),
		fmt.Sprint("POLL_INTERVAL_MS=", pair.PollIntervalMillis),
		fmt.Sprint("WORK_MS=", pair.WorkMillis),
		fmt.Sprint("SMALL_FETCHES=", pair.Backlog > 0),
		fmt.Sprint("MISBEHAVIOUR=", d.plan.Fault),
		fmt.Sprint("TRIGGER=", d.trigger(clientID)),

		"KAFKAJS_NO_PARTITIONER_WARNING=1",
	}
}

// trigger is the file that makes a consumer misbehave.
func (d *drill) trigger(clientID string) string {
	return filepath.Join(d.files.logs(), clientID+".trigger")
}

func choose[T any](condition bool, yes, no T) T {
	if condition {
		return yes
	}
	return no
}

// feed asks a producer for records at the pair's rate, until it ends.
func (a *application) feed(pair plan.Pair) {
	ticker := time.NewTicker(time.Second / time.Duration(pair.RecordsPerSecond))
	defer ticker.Stop()
	for id := 0; ; id++ {
		<-ticker.C
		partition := id % len(pair.Replicas)
		size := choose(partition < int(a.oversized.Load()), oversizedRecord, pair.RecordBytes)
		if _, err := fmt.Fprintln(a.input, partition, id, size); err != nil {
			return
		}
	}
}

func (a *application) running() bool {
	select {
	case <-a.ended:
		return false
	default:
		return true
	}
}

func (a *application) kill() {
	_ = a.cmd.Process.Kill() // it may have ended by itself
	<-a.ended
}
