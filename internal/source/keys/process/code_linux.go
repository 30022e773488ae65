package process

import (
	"fmt"
	"os"
	"strings"
	"syscall"
)

// FileID tells files apart.
type FileID struct{ Device, Inode uint64 }

// Code is a program or library that a process has loaded.
type Code struct {
	ID FileID
	// Path is in the process's own file system.
	Path string
	// Base is the address of the file's first byte.
	Base uint64
	// location is where kafkatap finds the file.
	location string
}

// Code lists what the process has loaded.
func (p *Process) Code() ([]Code, error) {
	mappings, err := p.ProcMaps()
	if err != nil {
		return nil, Explain(err)
	}
	var loaded []Code
	bases := map[FileID]uint64{}
	listed := map[FileID]bool{}
	for _, m := range mappings {
		id := FileID{Device: m.Dev, Inode: m.Inode}
		if m.Offset == 0 {
			bases[id] = uint64(m.StartAddr)
		}
		if !m.Perms.Execute || m.Inode == 0 || listed[id] {
			continue
		}
		listed[id] = true
		path, replaced := strings.CutSuffix(m.Pathname, " (deleted)")
		code := Code{ID: id, Path: path, Base: bases[id], location: p.Path("root" + path)}
		if replaced {
			// This needs more privilege, but outlasts an upgrade of the package.
			code.location = p.Path(fmt.Sprintf("map_files/%x-%x", m.StartAddr, m.EndAddr))
		}
		loaded = append(loaded, code)
	}
	return loaded, nil
}

// Open opens the file.
func (c Code) Open() (*os.File, error) { return OpenRegular(c.location) }

// OpenRegular opens a file, but never a device or a pipe that a process has put in its place.
func OpenRegular(path string) (*os.File, error) {
	info, err := os.Stat(path)
	if err != nil {
		return nil, err
	}
	if !info.Mode().IsRegular() {
		return nil, fmt.Errorf("%s is not a regular file", path)
	}
	return os.OpenFile(path, os.O_RDONLY|syscall.O_NONBLOCK, 0)
}
