package cli

import (
	"os/exec"
	"slices"
	"strings"
	"testing"
)

// TestPackagesKeepToTheirJobs holds the table in docs/architecture.md.
func TestPackagesKeepToTheirJobs(t *testing.T) {
	const kmsg, gopacket, zap = "github.com/twmb/franz-go", "github.com/google/gopacket", "go.uber.org/zap"
	for pkg, strangers := range map[string][]string{
		"capture":                    {kmsg, "kafkatap/decode", "kafkatap/proxy", "kafkatap/decode/event", "kafkatap/internal/kafka", "kafkatap/internal/kafka/schema"},
		"decode":                     {gopacket, zap, "kafkatap/capture", "kafkatap/proxy", "kafkatap/decode/event"},
		"proxy":                      {gopacket, "kafkatap/capture", "kafkatap/decode", "kafkatap/decode/event"},
		"decode/event":               {kmsg, gopacket, zap, "kafkatap/capture", "kafkatap/proxy", "kafkatap/internal/kafka", "kafkatap/internal/analysis"},
		"capture/tlsdecrypt":         {kmsg, "kafkatap/decode", "kafkatap/capture"},
		"internal/analysis/track":    {gopacket, "kafkatap/internal/output/printer", "kafkatap/internal/analysis/diagnose", "kafkatap/internal/output/report"},
		"internal/analysis/diagnose": {kmsg, gopacket, "kafkatap/internal/analysis/track", "kafkatap/internal/output/printer"},
		"internal/output/report":     {kmsg, gopacket, "kafkatap/internal/analysis/track"},
	} {
		for _, dependency := range goList(t, pkg, ".Deps") {
			// The seam is what every source and the decoder share.
			if dependency == "kafkatap/decode/stream" {
				continue
			}
			if slices.ContainsFunc(strangers, func(prefix string) bool { return strings.HasPrefix(dependency, prefix) }) {
				t.Errorf("%s depends on %s", pkg, dependency)
			}
		}
	}
	for _, imported := range goList(t, "decode", ".Imports") {
		if slices.Contains([]string{"os", "net", "io", "log", "syscall"}, imported) {
			t.Errorf("decode imports %s, but must do no I/O", imported)
		}
	}
}

func goList(t *testing.T, pkg, field string) []string {
	t.Helper()
	out, err := exec.Command("go", "list", "-f", "{{join "+field+" \" \"}}", "kafkatap/"+pkg).Output()
	if err != nil {
		t.Fatalf("go list %s: %v", pkg, err)
	}
	return strings.Fields(string(out))
}
