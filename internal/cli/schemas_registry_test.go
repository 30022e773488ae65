//go:build registry

package cli

import (
	"bufio"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kfake"
)

const apicurioVersion = "3.3.3"

// With -update this also records what the other tests of schemas replay.
func TestRealSerializersAndARealRegistry(t *testing.T) {
	dir := t.TempDir()
	mustRun(t, "python3", "-m", "venv", dir)
	mustRun(t, filepath.Join(dir, "bin/pip"), "install", "-q", "-r", schemaFile("requirements.txt"))
	registry := startApicurio(t)
	capture := filepath.Join(dir, "schemas.pcapng")
	recordThroughProxy(t, capture, func(bootstrap string) {
		mustRun(t, filepath.Join(dir, "bin/python"), schemaFile("produce.py"), bootstrap, registry)
	})
	checkDecoded(t, capture, "--schema-registry", registry)
	if !*update {
		return
	}

	var mu sync.Mutex
	answers := map[string]json.RawMessage{}
	recorder := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, status := askRegistry(registry + r.URL.EscapedPath())
		mu.Lock()
		defer mu.Unlock()
		if status == http.StatusOK {
			answers[r.URL.EscapedPath()] = body
		}
		w.WriteHeader(status)
		_, _ = w.Write(body)
	}))
	checkDecoded(t, capture, "--schema-registry", recorder.URL)
	recorder.Close()
	text, err := json.MarshalIndent(answers, "", "  ")
	if err != nil {
		t.Fatal(err)
	}
	golden(t, registryAnswers, string(text)+"\n")
	mustRun(t, "cp", capture, schemaRecords)
}

func mustRun(t *testing.T, program string, args ...string) {
	t.Helper()
	if out, err := exec.CommandContext(t.Context(), program, args...).CombinedOutput(); err != nil {
		t.Fatalf("%s: %v\n%s", program, err, out)
	}
}

func askRegistry(url string) (body []byte, status int) {
	response, err := http.Get(url)
	if err != nil {
		return nil, http.StatusBadGateway
	}
	defer response.Body.Close()
	body, _ = io.ReadAll(response.Body)
	return body, response.StatusCode
}

// startApicurio returns the URL of its API for Confluent's clients.
func startApicurio(t *testing.T) string {
	dir := t.TempDir()
	mustRun(t, "mvn", "-q", "dependency:copy", "-Dartifact=io.apicurio:apicurio-registry-app:"+apicurioVersion+":tar.gz:all", "-DoutputDirectory="+dir)
	mustRun(t, "tar", "-C", dir, "-xzf", filepath.Join(dir, "apicurio-registry-app-"+apicurioVersion+"-all.tar.gz"))
	free, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	port := free.Addr().(*net.TCPAddr).Port
	free.Close()
	var log strings.Builder
	server := exec.CommandContext(t.Context(), cmp.Or(os.Getenv("JAVA"), "java"), "-Xmx512m", "-XX:TieredStopAtLevel=1",
		"-Dquarkus.http.host=127.0.0.1", fmt.Sprint("-Dquarkus.http.port=", port), "-Dquarkus.management.host=127.0.0.1", "-Dquarkus.management.port=0",
		"-jar", filepath.Join(dir, "quarkus-run.jar"))
	server.Stdout = &log
	server.Stderr = &log
	if err := server.Start(); err != nil {
		t.Fatal(err)
	}
	ended := make(chan struct{})
	go func() {
		defer close(ended)
		_ = server.Wait()
	}()
	t.Cleanup(func() { <-ended })
	url := fmt.Sprintf("http://127.0.0.1:%d/apis/ccompat/v7", port)
	for {
		select {
		case <-ended:
			t.Fatalf("Apicurio ended; set JAVA to the java of release 25:\n%s", &log)
		case <-time.After(time.Second):
		}
		if _, status := askRegistry(url + "/subjects"); status == http.StatusOK {
			return url
		}
	}
}

func recordThroughProxy(t *testing.T, capture string, produce func(bootstrap string)) {
	cluster := kfake.MustCluster(kfake.NumBrokers(1), kfake.SeedTopics(1, "orders", "shipments", "scans", "refunds", "counters"))
	defer cluster.Close()
	ctx, stop := context.WithCancel(t.Context())
	defer stop()
	messages, stderr := io.Pipe()
	go func() {
		defer stderr.Close()
		Run(ctx, []string{"proxy", "-b", cluster.ListenAddrs()[0], "--listen", "127.0.0.1:0", "-w", capture}, nil, io.Discard, stderr)
	}()
	greeting, _ := bufio.NewReader(messages).ReadString(';')
	produce(strings.TrimSuffix(strings.TrimPrefix(greeting, "kafkatap: listening on "), ";"))
	stop()
	_, _ = io.Copy(io.Discard, messages)
}
