package keys

import (
	"cmp"
	"debug/buildinfo"
	"maps"
	"os"
	"path"
	"runtime/debug"
	"slices"
	"strings"

	"kafkatap/internal/source/keys/process"
)

// List returns the processes that have a TCP connection or listener, and either
// a Kafka library or one of Kafka's ports. It also counts those that it may not
// look into. It only reads /proc.
func List(isKafkaPort func(port uint16) bool) (listed []Listed, hidden int, err error) {
	if _, err := os.Stat("/proc/self"); err != nil {
		return nil, 0, err
	}
	tables := map[string]process.Table{}
	for _, pid := range slices.Sorted(maps.Keys(processIDs())) {
		p, err := process.Find(pid)
		if err != nil || pid == os.Getpid() {
			continue
		}
		files, filesErr := p.Files()
		network, networkErr := p.Network()
		if filesErr != nil || networkErr != nil {
			if p.Alive() {
				hidden++
			}
			continue
		}
		if tables[network] == nil {
			tables[network], _ = p.Table() // it has just ended
		}
		sockets := tables[network].Among(files)
		onKafkaPort := slices.ContainsFunc(sockets, func(s process.Socket) bool {
			return isKafkaPort(cmp.Or(s.Remote.Port(), s.Local.Port()))
		})
		if onKafkaPort || len(sockets) > 0 && hasKafkaLibrary(p, files) {
			listed = append(listed, describe(p, sockets))
		}
	}
	return listed, hidden, nil
}

func hasKafkaLibrary(p *process.Process, files []string) bool {
	loaded, _ := p.Code()
	for _, code := range loaded {
		files = append(files, code.Path)
	}
	isLibrary := func(file string) bool {
		return strings.HasPrefix(path.Base(file), "kafka-clients") || strings.HasPrefix(path.Base(file), "librdkafka")
	}
	if slices.ContainsFunc(files, isLibrary) {
		return true
	}
	build, err := buildinfo.ReadFile(p.Path("exe"))
	return err == nil && build.Main.Path != "kafkatap" && slices.ContainsFunc(build.Deps, func(module *debug.Module) bool {
		return slices.ContainsFunc([]string{"/franz-go", "/sarama", "kafka-go"}, func(name string) bool { return strings.Contains(module.Path, name) })
	})
}

func describe(p *process.Process, sockets []process.Socket) Listed {
	found, err := findSources(p, map[process.FileID]bool{})
	defer found.close()
	entry := Listed{PID: p.PID, Name: p.Name(), Runtime: found.String(), Obstacle: cmp.Or(err, found.obstacle())}
	for _, socket := range sockets {
		if socket.Remote.IsValid() {
			entry.Connections++
		}
	}
	return entry
}
