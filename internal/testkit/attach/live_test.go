//go:build integration && linux && amd64

package attach

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/prometheus/procfs"

	"kafkatap/decode/event"
	"kafkatap/internal/testkit/lab"
)

var versions = []string{"1.2", "1.3"}

func (p *program) events() []event.Event { return parseEvents(p.stdout()) }

// exercise uses the application's old connection, and short new ones.
func exercise(a *app) (writes int) {
	const rounds, each = 3, 10
	for range rounds {
		for range each {
			a.send(1)
		}
		a.ask("visit")
	}
	return rounds * each
}

// expectReadable attaches to a process that has, or serves, the application's connections.
func expectReadable(t *testing.T, a *app, pid int, version string, flags ...string) *program {
	t.Helper()
	earlier := settled(a, 1)
	tap := attach(t, pid, flags...)
	settled(a, 1+exercise(a))
	expectAgreement(t, a.name, loggedSince(a.name, earlier), tap.events)
	expectTLS(t, tap.events(), pid, version)
	return tap
}

func TestRunningApplications(t *testing.T) {
	for _, r := range runtimes() {
		for _, version := range versions {
			t.Run(r.name+"/"+version, func(t *testing.T) {
				a := startApp(t, version, r.command...)
				tap := expectReadable(t, a, a.pid(), version)
				if code := tap.signal(syscall.SIGINT); code != 0 {
					t.Errorf("exit code %d", code)
				}
				expectUntouched(t, a.pid())
				a.send(1)
			})
		}
	}
}

// isLogin is true of the exchanges that a broker with SASL leaves out of its log.
func isLogin(e event.Event) bool {
	return e.API == "ApiVersions" || strings.HasPrefix(strings.ToUpper(e.API), "SASL")
}

// kcat cannot renew its login, so the broker makes it connect again and again.
func TestKcat(t *testing.T) {
	for _, version := range versions {
		t.Run(version, func(t *testing.T) {
			name := newName()
			createTopic(t, name)
			kcat := start(t, asClient("kcat", "-C", "-E", "-t", name, "-b", cluster.Addr(1, expiringPortOf[version]),
				"-X", "client.id="+name, "-X", "fetch.wait.max.ms=100", "-X", "security.protocol=SASL_SSL", "-X", "ssl.ca.location="+inWork("ca.pem"),
				"-X", "sasl.mechanism=PLAIN", "-X", "sasl.username="+lab.User, "-X", "sasl.password="+lab.Password))
			kcat.await("Reached end of topic")
			tap := attach(t, kcat.pid())
			earlier := logged(name)
			var later []exchange
			eventually(t, func() error {
				later = loggedSince(name, earlier)
				return errIf(len(later) < 10 || later[0].client == later[len(later)-1].client, "kcat has not connected again")
			})
			expectAgreement(t, name, later, func() []event.Event { return slices.DeleteFunc(tap.events(), isLogin) })
			expectTLS(t, tap.events(), kcat.pid(), version)
			tap.signal(syscall.SIGKILL)
			expectUntouched(t, kcat.pid())
		})
	}
}

func TestBroker(t *testing.T) {
	pid := must(strconv.Atoi(strings.TrimSpace(string(must(os.ReadFile(cluster.Path("1/pid")))))))
	for _, version := range versions {
		t.Run(version, func(t *testing.T) {
			tap := expectReadable(t, startApp(t, version, inWork("franz")), pid, version)
			tap.signal(syscall.SIGKILL)
			expectUntouched(t, pid)
		})
	}
}

func TestIntoAContainerWithTheLeastPrivilege(t *testing.T) {
	const enter = `mount -t tmpfs tmpfs /tmp && exec setpriv --reuid=65534 --regid=65534 --clear-groups "$@"`
	container := []string{"unshare", "--pid", "--kill-child", "--mount-proc", "sh", "-c", enter, "sh"}
	for _, r := range []runtime{{"java", java("java", newClient)}, {"go", []string{inWork("franz")}}} {
		t.Run(r.name, func(t *testing.T) {
			a := startApp(t, "1.3", slices.Concat(container, r.command)...)
			pid := childOf(a.pid())
			// The first is beside the application, as in a pod. The second enters its network.
			command := asClient(withOnly("net_raw,sys_ptrace,dac_read_search,setuid,setgid", "live", "--pid", strconv.Itoa(pid), "-v", "-o", "json")...)
			if r.name == "go" {
				command = exec.Command("env", withOnly("net_raw,sys_ptrace,dac_read_search,sys_admin", "live", "--pid", strconv.Itoa(pid), "-v", "-o", "json")...)
			}
			earlier := settled(a, 1)
			tap := start(t, command)
			tap.await("capturing on")
			settled(a, 1+exercise(a))
			expectAgreement(t, a.name, loggedSince(a.name, earlier), tap.events)
			expectTLS(t, tap.events(), pid, "1.3")
			if left := must(filepath.Glob(fmt.Sprintf("/proc/%d/root/tmp/kafkatap-*", pid))); left != nil {
				t.Errorf("%v was left behind", left)
			}
			a.input.Close()
			if code := tap.wait(); code != 0 {
				t.Errorf("when its process ended, kafkatap exited with %d", code)
			}
		})
	}
}

// withOnly is the command line of a kafkatap that has only these capabilities.
func withOnly(capabilities string, args ...string) []string {
	bounds := "--bounding-set=-all,+" + strings.ReplaceAll(capabilities, ",", ",+")
	return append([]string{"setpriv", bounds, inWork("kafkatap")}, args...)
}

func childOf(parent int) int {
	for _, p := range must(procfs.AllProcs()) {
		if stat, _ := p.Stat(); stat.PPID == parent {
			return p.PID
		}
	}
	panic("there is no child")
}

func TestOnlyNamedProcessesAndSavedKeys(t *testing.T) {
	first := startApp(t, "1.2", inWork("franz"))
	second := startApp(t, "1.3", inWork("franz"))
	stranger := startApp(t, "1.3", inWork("franz"))
	keys := filepath.Join(t.TempDir(), "keys")
	packets := filepath.Join(t.TempDir(), "packets.pcapng")
	earlier := map[*app][]exchange{first: settled(first, 1), second: settled(second, 1)}
	tap := attach(t, first.pid(), "--pid", strconv.Itoa(second.pid()), "--save-keys", keys, "-w", packets)
	exercise(stranger)
	if n := breakpoints(stranger.pid()); n != 0 {
		t.Errorf("a process that was not named has %d breakpoints", n)
	}
	want := map[*app][]exchange{}
	for a := range earlier {
		settled(a, 1+exercise(a))
		want[a] = loggedSince(a.name, earlier[a])
		expectAgreement(t, a.name, want[a], tap.events)
	}
	eventually(t, func() error {
		if n := breakpoints(first.pid()); n != 2 {
			return fmt.Errorf("with all keys known, there are %d breakpoints rather than those at the start and the end", n)
		}
		return nil
	})
	tap.signal(syscall.SIGINT)
	for _, e := range tap.events() {
		if e.ClientID == stranger.name || e.Conn != 0 && e.PID != int64(first.pid()) && e.PID != int64(second.pid()) {
			t.Errorf("another process's event: %s", e.Msg)
		}
	}
	if mode := must(os.Stat(keys)).Mode(); mode != 0o600 {
		t.Errorf("the keys have mode %v", mode)
	}
	reader := onHost(t, "read", "-v", "-o", "json", "--keylog", keys, packets)
	reader.wait()
	for a := range want {
		expectAgreement(t, a.name, want[a], reader.events)
	}

	listing := onHost(t, "live", "--list-processes")
	listing.wait()
	if row := fmt.Sprintf(`(?m)^%d +franz +Go +[1-9] +yes$`, stranger.pid()); !regexp.MustCompile(row).MatchString(listing.stdout()) {
		t.Errorf("no row is %s:\n%s", row, listing.stdout())
	}
}
