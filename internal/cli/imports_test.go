package cli

import (
	"maps"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"
)

const (
	franzGo  = "github.com/twmb/franz-go/"
	gopacket = "github.com/google/gopacket/"
	zapLog   = "go.uber.org/zap/"
	cobraCLI = "github.com/spf13/"
)

// forbidden holds the table in docs/architecture.md: what a package must not
// depend on, even through others. A name that ends in a slash is a whole tree.
var forbidden = map[string][]string{
	"kafkatap":                            {cobraCLI, "kafkatap/internal/output/", "kafkatap/internal/sidecar"},
	"kafkatap/capture/":                   {franzGo, "kafkatap/decode", "kafkatap/decode/event", "kafkatap/proxy/", "kafkatap/internal/kafka/"},
	"kafkatap/capture/tlsdecrypt":         {"kafkatap/capture"},
	"kafkatap/decode":                     {gopacket, zapLog, "kafkatap/capture/", "kafkatap/proxy/", "kafkatap/decode/event"},
	"kafkatap/decode/stream":              {"kafkatap/"},
	"kafkatap/decode/event":               {franzGo, gopacket, "kafkatap/decode", "kafkatap/internal/kafka/", "kafkatap/internal/analysis/"},
	"kafkatap/proxy/":                     {gopacket, "kafkatap/capture/", "kafkatap/decode", "kafkatap/decode/event"},
	"kafkatap/internal/kafka/":            {gopacket, "kafkatap/decode", "kafkatap/internal/analysis/", "kafkatap/internal/output/"},
	"kafkatap/internal/analysis/":         {gopacket, "kafkatap/internal/output/", "kafkatap/internal/source/"},
	"kafkatap/internal/analysis/track":    {"kafkatap/internal/analysis/state", "kafkatap/internal/analysis/diagnose", "kafkatap/internal/analysis/progress"},
	"kafkatap/internal/analysis/state":    {franzGo, "kafkatap/internal/analysis/track", "kafkatap/internal/analysis/progress", "kafkatap/internal/analysis/diagnose"},
	"kafkatap/internal/analysis/progress": {franzGo, "kafkatap/internal/analysis/track", "kafkatap/internal/analysis/diagnose"},
	"kafkatap/internal/analysis/journey":  {franzGo, "kafkatap/internal/analysis/track", "kafkatap/internal/analysis/diagnose"},
	"kafkatap/internal/analysis/diagnose": {franzGo + "pkg/kmsg", "kafkatap/internal/analysis/track"},
	"kafkatap/internal/source/":           {"kafkatap/internal/analysis/track", "kafkatap/internal/output/"},
	"kafkatap/internal/output/":           {"kafkatap/internal/analysis/track", "kafkatap/internal/analysis/diagnose"},
	"kafkatap/internal/output/report":     {franzGo, gopacket},
	"kafkatap/internal/sidecar":           {cobraCLI},
	"kafkatap/cmd/":                       {"kafkatap/internal/testkit/"},
}

func isIn(pkg, name string) bool {
	return pkg == name || strings.HasSuffix(name, "/") && strings.HasPrefix(pkg+"/", name)
}

func TestPackagesKeepToTheirJobs(t *testing.T) {
	for pkg, dependencies := range goList(t, ".Deps") {
		for _, name := range slices.Sorted(maps.Keys(forbidden)) {
			if !isIn(pkg, name) {
				continue
			}
			for _, dependency := range dependencies {
				if slices.ContainsFunc(forbidden[name], func(banned string) bool { return isIn(dependency, banned) }) {
					t.Errorf("%s depends on %s", pkg, dependency)
				}
			}
		}
	}
	for _, imported := range goList(t, ".Imports")["kafkatap/decode"] {
		if slices.Contains([]string{"os", "net", "io", "log", "syscall"}, imported) {
			t.Errorf("decode imports %s, but must do no I/O", imported)
		}
	}
}

func TestInternalFitsOnAScreen(t *testing.T) {
	const most = 14
	if entries, err := os.ReadDir(".."); err != nil || len(entries) > most {
		t.Errorf("internal/ has %d entries (%v): put a new package under the part that it belongs to", len(entries), err)
	}
}

// goList returns a list of packages for each of the module's.
func goList(t *testing.T, field string) map[string][]string {
	t.Helper()
	out, err := exec.Command("go", "list", "-f", `{{.ImportPath}} {{join `+field+` " "}}`, "kafkatap/...").Output()
	if err != nil {
		t.Fatalf("go list: %v", err)
	}
	lists := map[string][]string{}
	for line := range strings.Lines(string(out)) {
		words := strings.Fields(line)
		lists[words[0]] = words[1:]
	}
	return lists
}
