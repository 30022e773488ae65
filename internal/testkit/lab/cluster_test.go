//go:build integration

package lab_test

import (
	"net"
	"strings"
	"testing"

	"kafkatap/internal/testkit/lab"
)

func TestKilledBrokerComesBackWithItsTopic(t *testing.T) {
	c := lab.New(t, lab.Options{Brokers: 1, Properties: []string{"num.partitions=1{N}"}})
	topics := func(args ...string) string {
		out, err := c.RunTool(t.Context(), "TopicCommand", append(args, "--topic", "kept", "--bootstrap-server", c.Bootstrap(lab.Plaintext))...)
		if err != nil {
			t.Fatal(err)
		}
		return out
	}
	topics("--create")
	if err := c.KillBroker(1); err != nil {
		t.Fatal(err)
	}
	if conn, err := net.Dial("tcp", c.Addr(1, lab.Plaintext)); err == nil {
		conn.Close()
		t.Fatal("the killed broker still listens")
	}
	if err := c.StartBroker(1); err != nil {
		t.Fatal(err)
	}
	if out := topics("--describe"); !strings.Contains(out, "PartitionCount: 11") {
		t.Errorf("want 11 partitions, got:\n%s", out)
	}
}

func TestFailureNamesItsCause(t *testing.T) {
	_, err := lab.Start(lab.Options{Brokers: 1, Properties: []string{"num.io.threads=many"}})
	if err == nil || !strings.Contains(err.Error(), "num.io.threads") {
		t.Errorf("want an error that names the property, got %v", err)
	}
}
