//go:build integration

package capture_test

import (
	"bufio"
	"bytes"
	"context"
	"fmt"
	"io"
	"maps"
	"net"
	"net/netip"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"

	"kafkatap/capture"
)

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func run(t testing.TB, command string) {
	t.Helper()
	words := strings.Fields(command)
	if out, err := exec.Command(words[0], words[1:]...).CombinedOutput(); err != nil {
		t.Fatalf("%s: %v: %s", command, err, out)
	}
}

// isolate moves the goroutine to a new network namespace. Its thread stays
// locked, and so ends with it, as does the namespace.
func isolate(t testing.TB) {
	runtime.LockOSThread()
	if err := unix.Unshare(unix.CLONE_NEWNET); err != nil {
		t.Fatalf("this test needs root: %v", err)
	}
	run(t, "ip link set lo up")
}

// network is two namespaces joined by the interfaces near and far, and by a
// VXLAN over those. The goroutine is left at the near end. The far end listens
// on two ports, and answers each whole request with its length.
func network(t testing.TB) {
	isolate(t)
	far, err := os.Open("/proc/thread-self/ns/net")
	check(t, err)
	t.Cleanup(func() { far.Close() })
	for _, port := range []string{":9092", ":9093"} {
		serve(t, port)
	}
	isolate(t)
	inFar := fmt.Sprintf("/proc/%d/fd/%d", os.Getpid(), far.Fd())
	run(t, "ip link add near type veth peer name far netns "+inFar)
	for i, end := range []struct{ prefix, name string }{{"", "near"}, {"nsenter --net=" + inFar, "far"}} {
		for _, command := range []string{
			fmt.Sprintf("addr add 192.0.2.%d/24 dev %s", i+1, end.name),
			fmt.Sprintf("addr add 2001:db8::%d/64 dev %s nodad", i+1, end.name),
			"link set up " + end.name,
			fmt.Sprintf("link add overlay type vxlan id 7 dstport 4789 remote 192.0.2.%d", 2-i),
			fmt.Sprintf("addr add 198.51.100.%d/24 dev overlay", i+1),
			"link set up overlay",
		} {
			run(t, end.prefix+" ip "+command)
		}
	}
}

func serve(t testing.TB, address string) {
	listener, err := net.Listen("tcp", address)
	check(t, err)
	t.Cleanup(func() { listener.Close() })
	go func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			size, _ := io.CopyBuffer(struct{ io.Writer }{io.Discard}, struct{ io.Reader }{conn}, make([]byte, 1<<20))
			fmt.Fprint(conn, size)
			conn.Close()
		}
	}()
}

func send(t testing.TB, address string, request io.Reader) {
	t.Helper()
	conn, err := net.DialTimeout("tcp", address, 10*time.Second)
	check(t, err)
	defer conn.Close()
	_, err = io.Copy(conn, request)
	check(t, err)
	check(t, conn.(*net.TCPConn).CloseWrite())
	_, err = io.ReadAll(conn)
	check(t, err)
}

// listen starts Live in the goroutine's namespace.
func listen(t testing.TB, sink capture.Sink, opts capture.LiveOptions) (stop func() (capture.Stats, error)) {
	here, err := os.Open("/proc/thread-self/ns/net")
	check(t, err)
	defer here.Close()
	ctx, cancel := context.WithCancel(t.Context())
	started := make(chan struct{})
	opts.Started = sync.OnceFunc(func() { close(started) })
	var stats capture.Stats
	var done sync.WaitGroup
	done.Go(func() {
		runtime.LockOSThread()
		if err = unix.Setns(int(here.Fd()), unix.CLONE_NEWNET); err == nil {
			stats, err = capture.Live(ctx, sink, opts)
		}
		opts.Started()
	})
	<-started
	return func() (capture.Stats, error) {
		cancel()
		done.Wait()
		return stats, err
	}
}

// contents is each connection's bytes and end, with a bar for a gap.
func (r *recorder) contents() map[[2]netip.AddrPort]string {
	all := make(map[[2]netip.AddrPort]string)
	for _, s := range r.streams {
		var sides [2][]byte
		for _, c := range s.calls {
			sides[c.from] = append(sides[c.from], c.data...)
			if c.data == nil {
				sides[c.from] = append(sides[c.from], '|')
			}
		}
		all[s.info.Addrs] = fmt.Sprintf("%s %s %s", sides[0], sides[1], s.end.How)
	}
	return all
}

func TestLiveBesideTcpdump(t *testing.T) {
	network(t)
	saved := filepath.Join(t.TempDir(), "saved.pcapng")
	var dumped bytes.Buffer
	tcpdump := exec.Command("tcpdump", "-i", "near", "-B", "32768", "-w", "-")
	tcpdump.Stdout = &dumped
	messages, err := tcpdump.StderrPipe()
	check(t, err)
	check(t, tcpdump.Start())
	_, err = bufio.NewReader(messages).ReadString('\n') // "listening on"
	check(t, err)

	opts := capture.Options{Ports: []capture.PortRange{{First: 9092, Last: 9092}}}
	near, everywhere := &recorder{t: t}, &recorder{t: t}
	stopNear := listen(t, near, capture.LiveOptions{Options: opts, Interface: "near", Promiscuous: true, Save: saved})
	stopEverywhere := listen(t, everywhere, capture.LiveOptions{Options: opts})
	request := strings.Repeat("0123456789", 50_000)
	for _, address := range []string{"192.0.2.2:9092", "[2001:db8::2]:9092", "198.51.100.2:9092", "192.0.2.2:9093"} {
		send(t, address, strings.NewReader(request))
	}
	stats, err := stopNear()
	check(t, err)
	_, err = stopEverywhere()
	check(t, err)
	time.Sleep(1500 * time.Millisecond) // tcpdump is handed its packets once a second
	check(t, tcpdump.Process.Signal(syscall.SIGINT))
	_, _ = io.Copy(io.Discard, messages)
	check(t, tcpdump.Wait())

	expect(t, "connections", len(near.streams), 3)
	expect(t, "left to the engine's filter", stats.Skipped.Filtered, 0)
	for addrs, got := range near.contents() {
		expect(t, fmt.Sprint(addrs), got == request+" 500000 closed", true)
	}
	file, err := os.ReadFile(saved)
	check(t, err)
	fromTcpdump, _ := read(t, opts, dumped.Bytes())
	fromSaved, _ := read(t, opts, file)
	expect(t, "tcpdump agrees", maps.Equal(fromTcpdump.contents(), near.contents()), true)
	expect(t, "any agrees", maps.Equal(everywhere.contents(), near.contents()), true)
	expect(t, "the saved file", fromSaved.String(), near.String())
	info, err := os.Stat(saved)
	check(t, err)
	expect(t, "mode", info.Mode(), 0o600)
}

func TestLiveOnLoopback(t *testing.T) {
	isolate(t)
	serve(t, "127.0.0.1:9092")
	all, counted, ignoring := &recorder{t: t}, &recorder{t: t}, &recorder{t: t}
	stops := []func() (capture.Stats, error){
		listen(t, all, capture.LiveOptions{}),
		listen(t, counted, capture.LiveOptions{Interface: "lo", Count: 4}),
		listen(t, ignoring, capture.LiveOptions{Ignore: func(_, _ netip.AddrPort) bool { return true }}),
	}
	send(t, "127.0.0.1:9092", strings.NewReader("ping"))
	time.Sleep(time.Second)
	for _, stop := range stops {
		_, err := stop()
		check(t, err)
	}
	expect(t, "each packet once", counted.String(), "open@1 >ping@4 abandoned")
	expect(t, "ignored", ignoring.String(), "")
	expect(t, "ticks in silence", len(all.ticks) >= 2, true)
}

// stalled blocks at the first connection until released.
type stalled struct {
	*recorder
	release chan struct{}
}

func (s stalled) Open(info capture.Info, at capture.Mark) capture.Stream {
	<-s.release
	return s.recorder.Open(info, at)
}

func TestLiveReportsKernelDrops(t *testing.T) {
	isolate(t)
	serve(t, "127.0.0.1:9092")
	sink := stalled{&recorder{t: t}, make(chan struct{})}
	stop := listen(t, sink, capture.LiveOptions{BufferBytes: 1 << 20})
	send(t, "127.0.0.1:9092", bytes.NewReader(make([]byte, 20<<20)))
	close(sink.release)
	stats, err := stop()
	check(t, err)
	var reported int64
	for _, note := range sink.notes {
		reported += note.Loss.Packets
	}
	expect(t, "drops are reported", reported > 0 && reported == stats.Dropped, true)
}

func TestLiveErrors(t *testing.T) {
	isolate(t)
	run(t, "ip link add one type veth peer name two")
	fails := func(opts capture.LiveOptions, want string) {
		t.Helper()
		ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
		defer cancel()
		if _, err := capture.Live(ctx, &recorder{t: t}, opts); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("want %q, got %v", want, err)
		}
	}
	fails(capture.LiveOptions{Interface: "three"}, "any, lo")
	fails(capture.LiveOptions{Interface: "one"}, "is down")
	fails(capture.LiveOptions{Save: filepath.Join(t.TempDir(), "no", "such")}, "cannot save")
	run(t, "ip link set one up")
	fails(capture.LiveOptions{Interface: "one", Started: func() { run(t, "ip link del one") }}, "was removed")
	// Capabilities belong to a thread, and this one ends with the test.
	check(t, unix.Capset(&unix.CapUserHeader{Version: unix.LINUX_CAPABILITY_VERSION_3}, &make([]unix.CapUserData, 2)[0]))
	fails(capture.LiveOptions{}, "CAP_NET_RAW")
}

// paced yields zeros at 1 Gbit/s.
type paced struct {
	start      time.Time
	sent, size int64
}

func (p *paced) Read(into []byte) (int, error) {
	if p.sent >= p.size {
		return 0, io.EOF
	}
	time.Sleep(time.Until(p.start.Add(time.Duration(p.sent * 8))))
	p.sent += int64(len(into))
	return len(into), nil
}

// BenchmarkLiveGigabit sends five seconds' worth. A rate below 1 Gbit/s without
// drops means that the sender could not keep up.
func BenchmarkLiveGigabit(b *testing.B) {
	b.Run("offload", func(b *testing.B) { gigabit(b, true) })
	b.Run("1500-byte-packets", func(b *testing.B) { gigabit(b, false) })
}

// stopOffload is ethtool -K near tso off.
func stopOffload(t testing.TB) {
	fd, err := unix.Socket(unix.AF_INET, unix.SOCK_DGRAM, 0)
	check(t, err)
	defer unix.Close(fd)
	request := struct {
		name    [unix.IFNAMSIZ]byte
		command *[2]uint32
		_       [16]byte
	}{command: &[2]uint32{unix.ETHTOOL_STSO, 0}}
	copy(request.name[:], "near")
	if _, _, errno := unix.Syscall(unix.SYS_IOCTL, uintptr(fd), unix.SIOCETHTOOL, uintptr(unsafe.Pointer(&request))); errno != 0 {
		t.Fatal(errno)
	}
}

func gigabit(b *testing.B, offload bool) {
	network(b)
	if !offload {
		stopOffload(b)
	}
	for b.Loop() {
		var sink counter
		stop := listen(b, &sink, capture.LiveOptions{Interface: "near"})
		source := &paced{start: time.Now(), size: 5e9 / 8}
		send(b, "192.0.2.2:9092", source)
		seconds := time.Since(source.start).Seconds()
		stats, err := stop()
		check(b, err)
		b.ReportMetric(float64(sink.bytes)*8/1e9/seconds, "Gbit/s")
		b.ReportMetric(float64(stats.Packets), "packets")
		b.ReportMetric(float64(stats.Dropped), "dropped")
		b.ReportMetric(float64(sink.gaps), "gaps")
	}
}
