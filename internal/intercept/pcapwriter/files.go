package pcapwriter

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/google/gopacket/layers"

	"kafkatap/internal/capfile"
)

// files is the current file and its predecessors. The rotating writers that
// exist are made for logs, and cannot begin each file with a header.
type files struct {
	Options
	// current is nil after a rotation has failed.
	current *capfile.Writer
	// emptySize is that of a file with only its header.
	emptySize int64
	// opened counts the files so far.
	opened int
}

func (f *files) fits(size int64) bool {
	return f.current != nil && (f.RotateBytes == 0 || f.current.Size()+size <= f.RotateBytes || f.current.Size() == f.emptySize)
}

func (f *files) rotate() error {
	if err := f.close(); err != nil {
		return err
	}
	return f.open()
}

// open also rotates what an earlier run left: it may show why that run ended.
func (f *files) open() (err error) {
	if info, statErr := os.Lstat(f.Path); statErr == nil && f.RotateBytes > 0 {
		if !info.Mode().IsRegular() {
			return fmt.Errorf("%s is not a regular file, so it cannot be rotated", f.Path)
		}
		// An empty one is left by a full disk, and must not push the others out.
		if info.Size() > 0 {
			if err := f.shift(); err != nil {
				return err
			}
		}
	}
	if f.current, err = capfile.Create(f.Path, "kafkatap proxy", layers.LinkTypeRaw); err == nil {
		f.emptySize = f.current.Size()
		f.opened++
	}
	return err
}

// shift makes each file one older, as far as the first free name or the last one.
func (f *files) shift() error {
	free := 0
	for ; free < f.RotateCount-1; free++ {
		if _, err := os.Lstat(f.name(free)); errors.Is(err, fs.ErrNotExist) {
			break
		}
	}
	for age := free; age > 0; age-- {
		if err := os.Rename(f.name(age-1), f.name(age)); err != nil {
			return err
		}
	}
	return nil
}

// name gives kafka.pcapng, kafka.1.pcapng, kafka.2.pcapng and so on.
func (f *files) name(age int) string {
	if age == 0 {
		return f.Path
	}
	extension := filepath.Ext(f.Path)
	return fmt.Sprintf("%s.%d%s", strings.TrimSuffix(f.Path, extension), age, extension)
}

func (f *files) close() error {
	current := f.current
	f.current = nil
	if current == nil {
		return nil
	}
	return current.Close()
}
