package budget

import (
	"io/fs"
	"math"
	"path"
	"slices"
	"strconv"
	"strings"
)

// ForMachine returns Default, or three quarters of the cgroup's limit if that is
// less. root is the file system's root.
func ForMachine(root fs.FS) int64 { return min(Default, cgroupLimit(root)/4*3) }

// cgroupLimit returns the lowest limit of the process's cgroup and those above
// it. A container sees its own at the top, whatever path it is told.
func cgroupLimit(root fs.FS) int64 {
	lowest := int64(math.MaxInt64)
	// Without this file, as on other systems, there is no limit.
	memberships, _ := fs.ReadFile(root, "proc/self/cgroup")
	for line := range strings.Lines(string(memberships)) {
		_, line, _ = strings.Cut(strings.TrimSpace(line), ":")
		controllers, group, _ := strings.Cut(line, ":")
		switch {
		case controllers == "":
			lowest = min(lowest, lowestAbove(root, "sys/fs/cgroup", group, "memory.max"))
		case slices.Contains(strings.Split(controllers, ","), "memory"):
			lowest = min(lowest, lowestAbove(root, "sys/fs/cgroup/memory", group, "memory.limit_in_bytes"))
		}
	}
	return lowest
}

func lowestAbove(root fs.FS, mount, group, file string) int64 {
	lowest := int64(math.MaxInt64)
	for group = path.Join("/", group); ; group = path.Dir(group) {
		content, _ := fs.ReadFile(root, path.Join(mount, group, file))
		// No limit is written as "max".
		limit, err := strconv.ParseInt(strings.TrimSpace(string(content)), 10, 64)
		if err == nil {
			lowest = min(lowest, limit)
		}
		if group == "/" {
			return lowest
		}
	}
}
