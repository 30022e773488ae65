//go:build integration

package cli

import (
	"encoding/json"
	"fmt"
	"net"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kversion"
)

func toolOutput(t *testing.T, stdin string, args ...string) string {
	t.Helper()
	var stderr strings.Builder
	cmd := exec.CommandContext(t.Context(), args[0], args[1:]...)
	cmd.Stdin, cmd.Stderr = strings.NewReader(stdin), &stderr
	out, err := cmd.Output()
	if err != nil {
		t.Fatalf("%q: %v\n%s%s", args, err, out, &stderr)
	}
	return string(out)
}

func TestPrometheusScrapesTheProxy(t *testing.T) {
	s := startSidecar(t, sidecarCluster(t), "--fault", "error=NOT_LEADER_OR_FOLLOWER,api=Produce,count=2")
	defer s.stop()
	produceOrders(t, s.addr, "shop")
	_, exposition, _ := strings.Cut(awaitPage(t, s.url+"/metrics", `topic="orders"} 10`), "\n")
	rules, _ := filepath.Abs("../../deploy/alerts.yaml")
	toolOutput(t, exposition, "promtool", "check", "metrics")
	toolOutput(t, "", "promtool", "check", "rules", rules)
	toolOutput(t, "", "promtool", "test", "rules", "../../deploy/alerts_test.yaml")

	dir := t.TempDir()
	config := fmt.Sprintf("{global: {scrape_interval: 1s}, rule_files: [%q], scrape_configs: [{job_name: taps, static_configs: [{targets: [%q]}]}]}", rules, strings.TrimPrefix(s.url, "http://"))
	if err := os.WriteFile(filepath.Join(dir, "prometheus.yml"), []byte(config), 0o600); err != nil {
		t.Fatal(err)
	}
	free, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	free.Close()
	server := exec.Command("prometheus", "--config.file", filepath.Join(dir, "prometheus.yml"), "--storage.tsdb.path", dir, "--web.listen-address", free.Addr().String())
	if err := server.Start(); err != nil {
		t.Fatal(err)
	}
	defer func() {
		_ = server.Process.Kill()
		_ = server.Wait()
	}()
	query := func(expr, want string) {
		awaitPage(t, "http://"+free.Addr().String()+"/api/v1/query?query="+url.QueryEscape(expr), want)
	}
	query(`kafkatap_topic_records_total{api="Produce",topic="orders"}`, `"10"]`)
	query(`sum(kafkatap_errors_total{error="NOT_LEADER_OR_FOLLOWER",topic="orders"})`, `"2"]`)

	var dashboard struct {
		Panels []struct{ Targets []struct{ Expr string } }
	}
	if err := json.Unmarshal([]byte(repositoryFile(t, "deploy/dashboard.json")), &dashboard); err != nil || len(dashboard.Panels) == 0 {
		t.Fatal("the dashboard has no panels", err)
	}
	for _, panel := range dashboard.Panels {
		for _, target := range panel.Targets {
			query(strings.NewReplacer("$instance", ".*", "$__rate_interval", "1m").Replace(target.Expr), `"status":"success"`)
		}
	}
}

func TestWiresharkOpensTheProxysFiles(t *testing.T) {
	// Wireshark's dissector knows only the older versions.
	cluster := kfake.MustCluster(kfake.NumBrokers(1), kfake.SeedTopics(1, "orders"))
	defer cluster.Close()
	broker, dir := cluster.ListenAddrs()[0], t.TempDir()
	s := startSidecar(t, broker, "-w", filepath.Join(dir, "kafka.pcapng"), "--rotate-size", "1MiB")
	client, err := kgo.NewClient(kgo.SeedBrokers(s.addr), kgo.MaxVersions(kversion.V2_3_0()), kgo.ProducerBatchCompression(kgo.NoCompression()), kgo.ProducerLinger(0))
	if err != nil {
		t.Fatal(err)
	}
	for i := range 20 {
		if err := client.ProduceSync(t.Context(), &kgo.Record{Topic: "orders", Value: make([]byte, i*10_000)}).FirstErr(); err != nil {
			t.Fatal(err)
		}
	}
	client.Close()
	s.stop()

	_, port, _ := net.SplitHostPort(broker)
	count := func(path, filter string) int {
		return strings.Count(toolOutput(t, "", "tshark", "-n", "-r", path, "-d", "tcp.port=="+port+",kafka", "-o", "tcp.check_checksum:TRUE", "-o", "ip.check_checksum:TRUE", "-Y", filter), "\n")
	}
	paths, _ := filepath.Glob(filepath.Join(dir, "*"))
	joined := filepath.Join(t.TempDir(), "joined.pcapng")
	toolOutput(t, "", append([]string{"mergecap", "-w", joined}, paths...)...)
	if got := count(joined, `kafka.api_key == 0 && kafka.topic_name == "orders" && !_ws.malformed`); len(paths) < 2 || got != 40 {
		t.Errorf("%d files hold %d of the 40 Produce frames", len(paths), got)
	}
	for _, path := range append(paths, joined) {
		if got := count(path, "tcp.analysis.flags || tcp.checksum.status != 1 || ip.checksum.status != 1"); got > 0 {
			t.Errorf("Wireshark finds fault with %d packets of %s", got, path)
		}
	}
}
