package uprobe

import "encoding/binary"

// RingBytes is the kernel's buffer for reports. It holds the snapshots of about
// 90 connections that close at once.
const RingBytes = 8 << 20

const (
	wordSize = 8
	// lowestAddress and addressBits tell a pointer from other numbers.
	lowestAddress = 1 << 16
	addressBits   = 47
	// shortBlock is read when a whole block would run into a page that is not there.
	shortBlock = 32
)

// shape says how much of a connection's state is copied: its struct, and for
// each word of that which is a pointer, a chain of blocks.
type shape struct {
	structSize, blockSize int
	// links has, for each block after a chain's first, the offset of its pointer in the one before.
	links []int
}

func (s shape) words() int { return s.structSize / wordSize }
func (s shape) depth() int { return 1 + len(s.links) }
func (s shape) size() int  { return s.blockAt(s.words(), 0) }

// blockAt is a block's offset in a snapshot. Each has a place of its own, which
// lets the kernel's verifier see that the copy stays in bounds.
func (s shape) blockAt(word, level int) int { return s.structSize + (word*s.depth()+level)*s.blockSize }

// pointerAt is the offset of the pointer to a block.
func (s shape) pointerAt(word, level int) int {
	if level == 0 {
		return word * wordSize
	}
	return s.blockAt(word, level-1) + s.links[level-1]
}

// snapshot is a copy of a connection's state.
type snapshot struct {
	shape
	content []byte
}

func isPointer(value uint64) bool { return value >= lowestAddress && value>>addressBits == 0 }

func wordAt(content []byte, offset int) uint64 { return binary.LittleEndian.Uint64(content[offset:]) }

func (s snapshot) fields() []byte { return s.content[:s.structSize] }

// chain returns the blocks that one word of the struct leads to.
func (s snapshot) chain(word int) (blocks [][]byte) {
	for level := range s.depth() {
		if !isPointer(wordAt(s.content, s.pointerAt(word, level))) {
			break
		}
		blocks = append(blocks, s.content[s.blockAt(word, level):][:s.blockSize])
	}
	return blocks
}

// take copies what the end probe would, from outside the process.
func (s shape) take(read func(into []byte, address uint64) (int, error), address uint64) (snapshot, error) {
	content := make([]byte, s.size())
	if _, err := read(content[:s.structSize], address); err != nil {
		return snapshot{}, err
	}
	for word := range s.words() {
		for level := range s.depth() {
			pointer := wordAt(content, s.pointerAt(word, level))
			if !isPointer(pointer) {
				break
			}
			// Many numbers only look like pointers. Their blocks stay zero.
			_, _ = read(content[s.blockAt(word, level):][:s.blockSize], pointer)
		}
	}
	return snapshot{shape: s, content: content}, nil
}
