//go:build integration && linux

package redirect

import (
	"bufio"
	"bytes"
	"context"
	"crypto/sha256"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"kafkatap/capture"
	"kafkatap/internal/testkit/lab"
)

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

// bench is a cluster and its clients, each in a network namespace of its own.
type bench struct {
	*lab.Cluster
	kafkatap string
}

func TestTransparentMode(t *testing.T) {
	b := bench{kafkatap: filepath.Join(t.TempDir(), "kafkatap")}
	run(t, exec.Command("go", "build", "-o", b.kafkatap, "kafkatap/cmd/kafkatap"))
	b.Cluster = lab.New(t, lab.Options{Brokers: 1, Namespaces: true})
	run(t, exec.Command("ip", "-n", b.BrokerNamespace, "addr", "add", "fd20::11/64", "dev", "eth0", "nodad"))
	run(t, exec.Command("ip", "-n", b.ClientNamespace, "addr", "add", "fd20::101/64", "dev", "eth0", "nodad"))
	t.Run("the bytes of Java and kcat are the same on both sides", b.sameBytes)
	for _, backend := range []string{"nftables", "iptables"} {
		t.Run(backend, func(t *testing.T) { b.otherProtocols(t, backend) })
	}
}

func (b bench) sameBytes(t *testing.T) {
	b.redirect(t, "--port", "9092")
	proxy := start(t, b.command("proxy", "--transparent", "-o", "json"), "listening")
	// Redirected packets travel over loopback, and the proxy's own over eth0.
	dir := t.TempDir()
	var dumps []*process
	for _, device := range []string{"lo", "eth0"} {
		dumps = append(dumps, start(t, b.Command(context.Background(), "tcpdump", "-Z", "root", "-i", device, "-U", "-B", "32768", "-w", filepath.Join(dir, device), "tcp"), "listening"))
	}

	var lines strings.Builder
	for i := range 200 {
		fmt.Fprintf(&lines, "%d %s\n", i, strings.Repeat("x", i*20))
	}
	ctx, cancel := context.WithTimeout(t.Context(), 3*time.Minute)
	defer cancel()
	broker := b.Addr(1, lab.Plaintext)
	must(b.RunTool(ctx, "TopicCommand", "--bootstrap-server", broker, "--create", "--topic", "orders", "--partitions", "1"))
	for _, producer := range []*exec.Cmd{
		b.Tool(ctx, "ConsoleProducer", "--bootstrap-server", broker, "--topic", "orders"),
		b.Command(ctx, "kcat", "-b", broker, "-P", "-t", "orders"),
	} {
		producer.Stdin = strings.NewReader(lines.String())
		run(t, producer)
	}
	for _, consumer := range []*exec.Cmd{
		b.Tool(ctx, "consumer.ConsoleConsumer", "--bootstrap-server", broker, "--topic", "orders", "--from-beginning", "--max-messages", "400"),
		b.Command(ctx, "kcat", "-b", broker, "-C", "-t", "orders", "-e"),
	} {
		if got := run(t, consumer); got != lines.String()+lines.String() {
			t.Errorf("%v read %d bytes, want %d", consumer.Args, len(got), 2*lines.Len())
		}
	}
	if events := proxy.stop(); !strings.Contains(events, `"software":"librdkafka"`) || !strings.Contains(events, `"software":"apache-kafka-java"`) {
		t.Errorf("the proxy did not report both clients:\n%s", events)
	}
	time.Sleep(1500 * time.Millisecond) // The kernel hands tcpdump its last packets after a second.
	for _, dump := range dumps {
		dump.stop()
	}

	near, far := flows(filepath.Join(dir, "lo")), flows(filepath.Join(dir, "eth0"))
	if len(near) < 5 || !slices.Equal(near, far) {
		t.Errorf("the clients' side:\n%s\nthe broker's side:\n%s", strings.Join(near, "\n"), strings.Join(far, "\n"))
	}
	t.Logf("%d streams are the same", len(near))
}

func (b bench) otherProtocols(t *testing.T, backend string) {
	server := in(b.BrokerNamespace, func() net.Listener { return must(net.Listen("tcp", ":2525")) })
	defer server.Close()
	go func() {
		for c, err := server.Accept(); err == nil; c, err = server.Accept() {
			_, _ = io.Copy(c, io.MultiReader(strings.NewReader("220 hello, "), c))
			c.Close()
		}
	}()
	talk := func(addr string) string {
		return in(b.ClientNamespace, func() string {
			c, err := net.DialTimeout("tcp", addr, time.Minute)
			if err != nil {
				return ""
			}
			defer c.Close()
			must(0, c.SetDeadline(time.Now().Add(time.Minute)))
			greeting := make([]byte, len("220 hello, "))
			if _, err := io.ReadFull(c, greeting); err != nil {
				return ""
			}
			must(c.Write([]byte("client")))
			must(0, c.(*net.TCPConn).CloseWrite())
			return string(greeting) + string(must(io.ReadAll(c)))
		})
	}
	expect := func(when, want string, addrs ...string) {
		t.Helper()
		for _, addr := range addrs {
			if got := talk(addr); got != want {
				t.Errorf("%s, %s says %q, want %q", when, addr, got, want)
			}
		}
	}
	const conversation = "220 hello, client"
	servers := []string{"10.20.0.11:2525", "[fd20::11]:2525"}

	b.redirect(t, "--backend", map[string]string{"nftables": "iptables", "iptables": "nftables"}[backend], "--port", "2525", "--to", "1")
	b.redirect(t, "--backend", backend, "--port", "1")
	expect("with the earlier rules replaced", conversation, servers...)
	b.redirect(t, "--backend", backend, "--port", "2525", "--exempt-uid", "65532")
	expect("with no proxy", "", servers...)

	proxy := start(t, b.command("proxy", "--transparent"), "listening")
	expect("through the proxy", conversation, servers...)
	expect("dialled directly", "", "127.0.0.1:19092", "[::1]:19092")
	proxy.await("straight to the transparent port")
	proxy.stop()

	proxy = start(t, b.command("proxy", "--transparent", "--mark", "0"), "listening")
	expect("when the proxy is not exempt", "", servers[0])
	proxy.await("redirected back")
	proxy.stop()

	proxy = start(t, b.command("proxy", "-b", servers[0]), "use --transparent instead of -b")
	proxy.stop()

	// The binary is passed open, because that user cannot reach its folder.
	unprivileged := b.Command(context.Background(), "setpriv", "--reuid", "65532", "--clear-groups", "--regid", "65532", "/proc/self/fd/3", "proxy", "--transparent")
	unprivileged.ExtraFiles = []*os.File{must(os.Open(b.kafkatap))}
	defer unprivileged.ExtraFiles[0].Close()
	proxy = start(t, unprivileged, "listening")
	expect("through an unprivileged proxy", conversation, servers...)
	proxy.stop()

	run(t, b.command("redirect", "remove"))
	expect("with the rules removed", conversation, servers...)
	if left := run(t, b.Command(t.Context(), "nft", "list", "ruleset")); strings.Contains(left, name) {
		t.Errorf("rules are left:\n%s", left)
	}
}

func (b bench) command(args ...string) *exec.Cmd {
	return b.Command(context.Background(), b.kafkatap, args...)
}

func (b bench) redirect(t *testing.T, args ...string) {
	run(t, b.command(append([]string{"redirect", "apply"}, args...)...))
	t.Cleanup(func() { run(t, b.command(append([]string{"redirect", "remove"}, args...)...)) })
}

func run(t *testing.T, cmd *exec.Cmd) string {
	t.Helper()
	var stderr strings.Builder
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	if err != nil {
		t.Fatalf("%v: %v\n%s", cmd.Args, err, &stderr)
	}
	return string(out)
}

// in calls f on a thread that has entered a network namespace, and dies after.
func in[T any](namespace string, f func() T) T {
	result := make(chan T)
	go func() {
		runtime.LockOSThread()
		file := must(os.Open(filepath.Join("/run/netns", namespace)))
		defer file.Close()
		must(0, unix.Setns(int(file.Fd()), unix.CLONE_NEWNET))
		result <- f()
	}()
	return <-result
}

// process runs until stop, which returns its stdout.
type process struct {
	t      *testing.T
	stderr *bufio.Scanner
	stop   func() string
}

func start(t *testing.T, cmd *exec.Cmd, ready string) *process {
	t.Helper()
	var stdout bytes.Buffer
	cmd.Stdout = &stdout
	stderr := must(cmd.StderrPipe())
	must(0, stderr.(*os.File).SetReadDeadline(time.Now().Add(2*time.Minute)))
	must(0, cmd.Start())
	p := &process{t: t, stderr: bufio.NewScanner(stderr), stop: sync.OnceValue(func() string {
		_ = cmd.Process.Signal(syscall.SIGTERM)
		if err := cmd.Wait(); err != nil {
			t.Errorf("%v: %v", cmd.Args, err)
		}
		return stdout.String()
	})}
	t.Cleanup(func() { p.stop() })
	p.await(ready)
	return p
}

func (p *process) await(snippet string) {
	p.t.Helper()
	for p.stderr.Scan() {
		p.t.Log(p.stderr.Text())
		if strings.Contains(p.stderr.Text(), snippet) {
			return
		}
	}
	p.t.Fatalf("no line with %q", snippet)
}

// flows sums up each direction of each connection in a capture.
func flows(path string) (all []string) {
	sink := &streams{byEnds: map[string][]byte{}}
	must(capture.Read(context.Background(), []string{path}, sink, capture.Options{}))
	for _, data := range sink.byEnds {
		all = append(all, fmt.Sprintf("%x %d bytes", sha256.Sum256(data), len(data)))
	}
	slices.Sort(all)
	return all
}

type streams struct {
	byEnds map[string][]byte
	info   capture.Info
}

func (s *streams) Open(info capture.Info, _ capture.Mark) capture.Stream {
	return &streams{s.byEnds, info}
}

func (s *streams) Data(from capture.Side, data []byte, _ capture.Mark) {
	ends := fmt.Sprint(s.info.Addrs[from], s.info.Addrs[from.Other()])
	s.byEnds[ends] = append(s.byEnds[ends], data...)
}

func (*streams) Note(capture.Note, capture.Mark)                      {}
func (*streams) Tick(time.Time)                                       {}
func (*streams) Gap(capture.Side, int64, capture.Cause, capture.Mark) {}
func (*streams) Close(capture.End, capture.Mark)                      {}
