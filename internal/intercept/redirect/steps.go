package redirect

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"slices"
	"strings"
)

// Backend is the firewall to use. Its own program is run rather than a netlink
// library, so that the rules that are printed are exactly those that are applied.
type Backend string

// The backends.
const (
	NFTables Backend = "nftables"
	IPTables Backend = "iptables"
)

// InstalledBackend returns nftables, unless only iptables is installed.
func InstalledBackend() Backend {
	if !installed("nft") && installed("iptables") {
		return IPTables
	}
	return NFTables
}

func installed(program string) bool {
	_, err := exec.LookPath(program)
	return err == nil
}

// Step is one command.
type Step struct {
	Command []string
	Input   string
	// MayFail marks the removal of something that need not exist.
	MayFail bool
}

// Apply returns the steps that install the rules in place of any earlier ones.
func (b Backend) Apply(r *Rules) []Step {
	if b == NFTables {
		return []Step{r.nftables()}
	}
	steps := slices.Concat(iptablesRemoval(), r.iptables(false))
	// On a kernel without IPv6, ip6tables can only fail.
	if _, err := os.Stat("/proc/net/if_inet6"); err == nil || runtime.GOOS != "linux" {
		steps = append(steps, r.iptables(true)...)
	}
	return steps
}

// Remove returns the steps that remove the rules, if there are any.
func (b Backend) Remove() []Step {
	if b == NFTables {
		return []Step{nftStep(nftClear)}
	}
	return iptablesRemoval()
}

// RemoveOther returns the steps that remove what the other backend may hold.
func (b Backend) RemoveOther() []Step {
	if b == NFTables {
		return iptablesRemoval()
	}
	return []Step{{Command: []string{"nft", "delete", "table", "inet", name}, MayFail: true}}
}

// Script returns steps for a shell.
func Script(steps []Step) string {
	var b strings.Builder
	for _, step := range steps {
		b.WriteString(strings.Join(step.Command, " "))
		switch {
		case step.MayFail:
			b.WriteString(" 2>/dev/null || true")
		case step.Input != "":
			b.WriteString(" <<'RULES'\n" + step.Input + "RULES")
		}
		b.WriteByte('\n')
	}
	return b.String()
}

// Run runs steps in the current network namespace.
func Run(ctx context.Context, steps []Step) error {
	if runtime.GOOS != "linux" {
		return errors.New("redirecting needs Linux: use `kafkatap proxy -b HOST:PORT`, or watch with `tcpdump -w - | kafkatap read -`")
	}
	for _, step := range steps {
		cmd := exec.CommandContext(ctx, step.Command[0], step.Command[1:]...)
		cmd.Stdin = strings.NewReader(step.Input)
		output, err := cmd.CombinedOutput()
		switch {
		case err == nil || step.MayFail:
		case errors.Is(err, exec.ErrNotFound):
			return fmt.Errorf("%s is not on the PATH: install it, or choose another --backend", step.Command[0])
		default:
			reason, _, _ := strings.Cut(strings.TrimSpace(string(output)), "\n")
			return fmt.Errorf("`%s` failed (%w): %s; changing the firewall needs root or CAP_NET_ADMIN, and a kernel with NAT", strings.Join(step.Command, " "), err, reason)
		}
	}
	return nil
}
