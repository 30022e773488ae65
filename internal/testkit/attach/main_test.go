//go:build integration && linux && amd64

package attach

import (
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"kafkatap/internal/testkit/lab"
)

var (
	full = flag.Bool("full", false, "try every runtime, and attach a hundred times")
	jdks = flag.String("jdks", "", "with -full, the homes of more JDKs, separated by commas")
)

// The Java client's libraries. The new one does not run on Java 8.
const (
	newClient = "kafka-clients.jar"
	oldClient = "kafka-clients-3.9.1.jar"
)

// patience bounds every wait. Only a failing test uses it up.
const patience = 2 * time.Minute

// The listeners, as TestMain sets them up. The last two end a session after 3 s.
var (
	portOf         = map[string]lab.Port{"1.2": lab.TLS, "1.3": lab.MutualTLS}
	expiringPortOf = map[string]lab.Port{"1.2": lab.SASLTLS, "1.3": lab.Reauth}
)

var (
	cluster *lab.Cluster
	// work holds the programs. Any user can read it, also one with a /tmp of its own.
	work string
)

func TestMain(m *testing.M) {
	flag.Parse()
	work = must(os.MkdirTemp("/var/tmp", "kafkatap-attach-"))
	defer os.RemoveAll(work)
	check(os.Chmod(work, 0o755))
	check(os.Mkdir(inWork("java"), 0o755))
	var building sync.WaitGroup
	building.Go(func() {
		output(exec.Command("go", "build", "-o", inWork("kafkatap"), "kafkatap/cmd/kafkatap"))
		output(exec.Command("go", "build", "-ldflags=-s -w", "-o", inWork("franz"), "./testdata/franz"))
	})
	if *full {
		building.Go(buildTheRest)
	}
	cluster = must(lab.Start(lab.Options{Brokers: 1, Secure: true, RequestLog: true, Namespaces: true, Properties: []string{
		"auto.create.topics.enable=true",
		"listener.name.tls.ssl.enabled.protocols=TLSv1.2",
		"listener.name.mtls.ssl.client.auth=none",
		"listener.name.sasltls.ssl.enabled.protocols=TLSv1.2",
		"listener.name.sasltls.connections.max.reauth.ms=3000",
	}}))
	defer func() { check(cluster.Close()) }()
	check(os.WriteFile(inWork("ca.pem"), must(os.ReadFile(cluster.Path("ca.pem"))), 0o644))
	buildJava()
	building.Wait()
	m.Run()
}

func inWork(name string) string { return filepath.Join(work, name) }

// buildJava puts the application in a folder, with the brokers' own client library.
func buildJava() {
	libs := filepath.Dir(output(exec.Command("bash", cluster.Path("kafka-lab"), "classpath")))
	for pattern, name := range map[string]string{"kafka-clients-[0-9]*.jar": newClient, "slf4j-api-*.jar": "slf4j.jar"} {
		jar := must(filepath.Glob(filepath.Join(libs, pattern)))[0]
		check(os.WriteFile(inWork("java/"+name), must(os.ReadFile(jar)), 0o644))
	}
	output(exec.Command("javac", "-J-XX:TieredStopAtLevel=1", "--release", "8", "-Xlint:all", "-Werror", "-cp", classPath(newClient), "-d", inWork("java"), "testdata/App.java"))
}

func classPath(client string) string {
	return inWork("java") + ":" + inWork("java/slf4j.jar") + ":" + inWork("java/"+client)
}

// drillPrograms has Python's and Node's libraries.
func drillPrograms() string { return filepath.Join(must(os.UserCacheDir()), "kafkatap-drill") }

func buildTheRest() {
	output(exec.Command("mvn", "-q", "-B", "dependency:copy", "-Dartifact=org.apache.kafka:kafka-clients:3.9.1", "-DoutputDirectory="+inWork("java")))
	output(exec.Command("go", "build", "-ldflags=-s -w -linkmode=external", "-o", inWork("franz-cgo"), "./testdata/franz"))
	if _, err := os.Stat(filepath.Join(drillPrograms(), "node/client.js")); err != nil {
		output(exec.Command("../drill/clients/install", drillPrograms()))
	}
}

// output returns what a program that must succeed prints.
func output(cmd *exec.Cmd) string {
	var stderr strings.Builder
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	if err != nil {
		panic(fmt.Sprintf("%v: %v\n%s", cmd.Args, err, &stderr))
	}
	return strings.TrimSpace(string(out))
}

// must and check are for steps that only a broken machine fails.
func must[T any](v T, err error) T {
	check(err)
	return v
}

func check(err error) {
	if err != nil {
		panic(err)
	}
}

// eventually waits until attempt succeeds, and otherwise fails with its last error.
func eventually(t testing.TB, attempt func() error) {
	t.Helper()
	deadline := time.Now().Add(patience)
	for err := attempt(); err != nil; err = attempt() {
		if time.Now().After(deadline) {
			t.Fatalf("after %v: %v", patience, err)
		}
		time.Sleep(100 * time.Millisecond)
	}
}
