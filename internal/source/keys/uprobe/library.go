package uprobe

import (
	"cmp"
	"debug/elf"
	"errors"
	"fmt"
	"io"
	"runtime"
	"slices"

	"kafkatap/internal/capfile/tlskey"
)

// moment is when a probe fires.
type moment uint32

const (
	atStart moment = iota
	atUse
	atEnd
	moments
)

// Offsets in the kernel's struct pt_regs on x86-64.
const (
	registerAX = 80
	registerDI = 112
)

// kind is one implementation of TLS.
type kind struct {
	name string
	// register holds the functions' first argument, which is the connection.
	register  int16
	shape     shape
	functions [moments][]string
	// secrets returns the pairs that may be a connection's two directions.
	secrets func(snapshot) [][]tlskey.Secret
}

func (k *kind) allFunctions() []string { return slices.Concat(k.functions[:]...) }

// Library is an implementation of TLS within one file.
type Library struct {
	kind *kind
	// offsets has the places of its functions in the file.
	offsets map[string]uint64
}

// Name is "OpenSSL" or "Go".
func (l *Library) Name() string { return l.kind.name }

// Inspect returns the libraries in a program or shared object. An error says
// why one that is there cannot be probed.
func Inspect(content io.ReaderAt) (libraries []*Library, err error) {
	// The file is another program's, and debug/elf is not built for bad input.
	defer func() {
		if cause := recover(); cause != nil {
			libraries = nil
			err = fmt.Errorf("its code cannot be read: %v", cause)
		}
	}()
	file, notELF := elf.NewFile(content)
	if notELF != nil {
		return nil, nil // compilers at run time map other files as code
	}
	if file.Machine != elf.EM_X86_64 || file.Class != elf.ELFCLASS64 || runtime.GOARCH != "amd64" {
		return nil, errors.New("it is not a JVM, and OpenSSL and Go can be probed only on x86-64")
	}
	goAddresses, goErr := findGo(file)
	if goAddresses != nil {
		libraries = append(libraries, &Library{kind: &goTLS, offsets: fileOffsets(file, goAddresses)})
	}
	sslAddresses, sslErr := findOpenSSL(file)
	if sslAddresses != nil {
		libraries = append(libraries, &Library{kind: &openSSL, offsets: fileOffsets(file, sslAddresses)})
	}
	return libraries, cmp.Or(goErr, sslErr)
}

// fileOffsets leaves out an address that is not in the file's code.
func fileOffsets(file *elf.File, addresses map[string]uint64) map[string]uint64 {
	offsets := map[string]uint64{}
	for name, address := range addresses {
		for _, segment := range file.Progs {
			isCode := segment.Type == elf.PT_LOAD && segment.Flags&elf.PF_X != 0
			if isCode && address >= segment.Vaddr && address < segment.Vaddr+segment.Filesz {
				offsets[name] = address - segment.Vaddr + segment.Off
			}
		}
	}
	return offsets
}
