package cli

import (
	"cmp"
	"fmt"
	"runtime/debug"

	"kafkatap/internal/kafka"
)

// version and commit are set by the linker in a release.
var version, commit string

func versionLine() string {
	version := version
	commit := commit
	if build, ok := debug.ReadBuildInfo(); ok {
		version = cmp.Or(version, build.Main.Version)
		for _, setting := range build.Settings {
			if setting.Key == "vcs.revision" {
				commit = cmp.Or(commit, setting.Value)
			}
		}
	}
	return fmt.Sprintf("%s, commit %s, understands Kafka up to %s", cmp.Or(version, "(devel)"), cmp.Or(commit, "unknown"), kafka.Release)
}
