package cli

import (
	"os"
	"regexp"
	"strings"
	"testing"
)

var (
	recipe    = regexp.MustCompile("(?s)```console\n\\$ kafkatap ([^\n]*)\n.*?```")
	shellWord = regexp.MustCompile(`'[^']*'|\S+`)
)

func TestCookbook(t *testing.T) {
	const path = "docs/cookbook.md"
	t.Chdir("../..")
	page, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	recipes := 0
	fresh := recipe.ReplaceAllStringFunc(string(page), func(block string) string {
		recipes++
		command := recipe.FindStringSubmatch(block)[1]
		args := shellWord.FindAllString(command, -1)
		for i := range args {
			args[i] = strings.Trim(args[i], "'")
		}
		got := runCommand(t, nil, args...)
		now := "```console\n$ kafkatap " + command + "\n" + got.stdout + "```"
		if got.code != exitDone || got.stdout == "" || now != block && !*update {
			t.Errorf("if this is right, run go test ./internal/cli -run Cookbook -update:\n%s\n%s", now, got.stderr)
		}
		return now
	})
	if recipes < 10 {
		t.Errorf("found only %d recipes", recipes)
	}
	if *update {
		if err := os.WriteFile(path, []byte(fresh), 0o644); err != nil {
			t.Fatal(err)
		}
	}
}
