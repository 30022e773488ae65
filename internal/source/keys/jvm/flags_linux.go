package jvm

import (
	"bytes"
	"debug/elf"
	"encoding/binary"
	"errors"
	"io/fs"
	"slices"

	"kafkatap/internal/source/keys/process"
)

var errNotHotSpot = errors.New("its JVM is not a 64-bit HotSpot, such as OpenJDK's")

// maxEntries is several times the length of HotSpot's tables.
const maxEntries = 10000

// memory reads the tables in which HotSpot describes its own structures to
// debuggers. Its first error sticks.
type memory struct {
	process *process.Process
	symbols map[string]uint64
	err     error
}

// readFlags returns those of the named switches that the JVM has.
func (j *JVM) readFlags(names ...string) (map[string]bool, error) {
	m, err := j.openMemory()
	if err != nil {
		return nil, err
	}
	layout := m.flagLayout()
	first := m.word(layout["flags"])
	count := min(m.word(layout["numFlags"]), maxEntries)
	size := m.flagSize()
	flags := map[string]bool{}
	for i := range count {
		flag := first + i*size
		name := m.text(m.word(flag + layout["_name"]))
		if slices.Contains(names, name) {
			flags[name] = m.read(m.word(flag+layout["_addr"]), 1)[0] != 0
		}
	}
	switch {
	case errors.Is(m.err, fs.ErrPermission):
		return nil, process.Explain(m.err)
	case m.err != nil:
		return nil, errNotHotSpot
	}
	return flags, nil
}

func (j *JVM) openMemory() (*memory, error) {
	file, err := j.library.Open()
	if err != nil {
		return nil, process.Explain(err)
	}
	defer file.Close()
	library, err := elf.NewFile(file)
	if err != nil || library.Class != elf.ELFCLASS64 {
		return nil, errNotHotSpot
	}
	symbols, err := library.DynamicSymbols()
	if err != nil {
		return nil, errNotHotSpot
	}
	m := &memory{process: j.process, symbols: map[string]uint64{}}
	for _, symbol := range symbols {
		m.symbols[symbol.Name] = j.library.Base + symbol.Value
	}
	return m, nil
}

// isFlagType knows the name since Java 11, and the one before.
func isFlagType(name string) bool { return name == "JVMFlag" || name == "Flag" }

// flagLayout has the offsets of a flag's fields, and the addresses of the static ones.
func (m *memory) flagLayout() map[string]uint64 {
	layout := map[string]uint64{}
	for _, entry := range m.flagEntries("gHotSpotVMStruct") {
		name := m.text(m.word(entry + m.variable("gHotSpotVMStructEntryFieldNameOffset")))
		offset := m.word(entry + m.variable("gHotSpotVMStructEntryOffsetOffset"))
		address := m.word(entry + m.variable("gHotSpotVMStructEntryAddressOffset"))
		layout[name] = max(offset, address)
	}
	return layout
}

func (m *memory) flagSize() uint64 {
	entries := m.flagEntries("gHotSpotVMType")
	if len(entries) == 0 {
		return 0
	}
	return m.word(entries[0] + m.variable("gHotSpotVMTypeEntrySizeOffset"))
}

// flagEntries returns the addresses of a table's entries that are about flags.
func (m *memory) flagEntries(table string) (entries []uint64) {
	entry := m.variable(table + "s")
	stride := m.variable(table + "EntryArrayStride")
	nameOffset := m.variable(table + "EntryTypeNameOffset")
	for range maxEntries {
		name := m.text(m.word(entry + nameOffset))
		if name == "" {
			break
		}
		if isFlagType(name) {
			entries = append(entries, entry)
		}
		entry += stride
	}
	return entries
}

func (m *memory) variable(name string) uint64 { return m.word(m.symbols[name]) }

func (m *memory) word(address uint64) uint64 { return binary.NativeEndian.Uint64(m.read(address, 8)) }

func (m *memory) text(address uint64) string {
	const longest = 64
	if address == 0 {
		return ""
	}
	text, _, _ := bytes.Cut(m.read(address, longest), []byte{0})
	return string(text)
}

func (m *memory) read(address uint64, size int) []byte {
	content := make([]byte, size)
	if m.err == nil {
		_, m.err = m.process.ReadMemory(content, address)
	}
	return content
}
