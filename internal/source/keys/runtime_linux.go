package keys

import (
	"cmp"
	"errors"
	"io/fs"
	"os"
	"slices"
	"strings"

	"kafkatap/internal/source/keys/jvm"
	"kafkatap/internal/source/keys/process"
	"kafkatap/internal/source/keys/uprobe"
)

var errUnknownRuntime = errors.New("its runtime is not known: it is not a JVM, and has loaded neither Go's crypto/tls nor an OpenSSL with symbols")

// sources are where a process's keys can be had: a JVM, or else libraries.
type sources struct {
	jvm   *jvm.JVM
	files []libraryFile
	// problem is why a library was left out.
	problem error
}

type libraryFile struct {
	file      *os.File
	libraries []*uprobe.Library
}

// findSources skips the files in inspected, and adds the others to it.
func findSources(p *process.Process, inspected map[process.FileID]bool) (found sources, err error) {
	loaded, err := p.Code()
	if err != nil {
		return found, err
	}
	found.jvm = jvm.Find(p, loaded)
	if found.jvm != nil {
		return found, nil
	}
	for _, code := range loaded {
		if inspected[code.ID] {
			continue
		}
		inspected[code.ID] = true
		file, err := code.Open()
		if err == nil {
			found.add(file)
		} else if errors.Is(err, fs.ErrPermission) {
			found.problem = process.Explain(err)
		}
	}
	return found, nil
}

// add takes over a file, and keeps it if it has a library.
func (s *sources) add(file *os.File) {
	libraries, err := uprobe.Inspect(file)
	s.problem = cmp.Or(s.problem, err)
	if len(libraries) == 0 {
		file.Close()
		return
	}
	s.files = append(s.files, libraryFile{file: file, libraries: libraries})
}

func (s *sources) close() {
	for _, f := range s.files {
		f.file.Close()
	}
	*s = sources{}
}

// obstacle reads nothing but /proc and files.
func (s *sources) obstacle() error {
	switch {
	case s.jvm != nil:
		return s.jvm.Obstacle()
	case s.files == nil:
		return cmp.Or(s.problem, errUnknownRuntime)
	}
	return uprobe.Obstacle()
}

func (s *sources) String() string {
	if s.jvm != nil {
		return "JVM"
	}
	var names []string
	for _, f := range s.files {
		for _, library := range f.libraries {
			names = append(names, library.Name())
		}
	}
	slices.Sort(names)
	return cmp.Or(strings.Join(slices.Compact(names), ", "), "unknown")
}
