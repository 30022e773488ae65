//go:build linux

package main

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"kafkatap/internal/testkit/drill/plan"
)

// installClients builds the applications, and returns their folder.
func installClients(ctx context.Context) (string, error) {
	cache, err := os.UserCacheDir()
	if err != nil {
		return "", err
	}
	source, err := output(exec.CommandContext(ctx, "go", "list", "-f", "{{.Dir}}", "kafkatap/internal/testkit/drill"))
	if err != nil {
		return "", err
	}
	dir := filepath.Join(cache, "kafkatap-drill")
	install := filepath.Join(strings.TrimSpace(string(source)), "clients", "install")
	_, err = output(exec.CommandContext(ctx, install, dir))
	return dir, err
}

func commandLine(dir string, library plan.Library) []string {
	switch library {
	case plan.Java:
		return []string{
			"java", "-Xmx128m", "-XX:+UseSerialGC", "-XX:TieredStopAtLevel=1", "-XX:-UsePerfData",
			"-cp", dir + "/java/*:" + dir + "/java", "Client",
		}
	case plan.Librdkafka:
		return []string{dir + "/python/bin/python", dir + "/python/client.py"}
	case plan.KafkaJS:
		return []string{"node", dir + "/node/client.js"}
	}
	return []string{dir + "/client"}
}
