package uprobe

import (
	"strconv"

	"github.com/cilium/ebpf"
	"github.com/cilium/ebpf/asm"
)

// A probe's report is the id of its Probes (4 bytes), its moment (4 bytes), the
// connection's address (8 bytes) and, at the end, a snapshot.
const reportHeader = 16

// The registers that outlast a call, and the stack's slots.
const (
	addressRegister = asm.R6
	reportRegister  = asm.R7

	keySlot   = -16 // the id, and then the address
	valueSlot = -24
)

// assembler writes the programs. They are small enough to need no C compiler.
type assembler struct {
	asm.Instructions
	// label waits for the next instruction.
	label string
}

func (a *assembler) add(instructions ...asm.Instruction) {
	if a.label != "" {
		instructions[0] = instructions[0].WithSymbol(a.label)
		a.label = ""
	}
	a.Instructions = append(a.Instructions, instructions...)
}

// load makes the program for one moment of one Probes.
func (t *Tracer) load(k *kind, id uint32, when moment) (*ebpf.Program, error) {
	var a assembler
	a.add(
		asm.LoadMem(addressRegister, asm.R1, k.register, asm.DWord),
		asm.JEq.Imm(addressRegister, 0, "exit"),
		asm.Mov.Imm(asm.R1, int32(id)),
		asm.StoreMem(asm.RFP, keySlot, asm.R1, asm.DWord),
		asm.StoreMem(asm.RFP, keySlot+8, addressRegister, asm.DWord),
	)
	size := reportHeader
	switch when {
	case atUse:
		a.passKey(t.seen)
		a.add(asm.FnMapLookupElem.Call(), asm.JNE.Imm(asm.R0, 0, "exit"))
	case atEnd:
		a.passKey(t.seen)
		a.add(asm.FnMapDeleteElem.Call())
		size += k.shape.size()
	}
	a.beginReport(t.ring, size, id, when)
	if when == atEnd {
		a.copyState(k.shape)
	} else {
		a.markSeen(t.seen)
	}
	a.add(asm.Mov.Reg(asm.R1, reportRegister), asm.Mov.Imm(asm.R2, 0), asm.FnRingbufSubmit.Call())
	a.add(asm.Mov.Imm(asm.R0, 0).WithSymbol("exit"), asm.Return())
	// The kernel lets only a program under a licence that suits the GPL read memory.
	return ebpf.NewProgram(&ebpf.ProgramSpec{Name: "kafkatap", Type: ebpf.Kprobe, License: "Dual MIT/GPL", Instructions: a.Instructions})
}

func (a *assembler) passKey(seen *ebpf.Map) {
	a.add(asm.LoadMapPtr(asm.R1, seen.FD()))
	a.point(asm.R2, asm.RFP, keySlot)
}

func (a *assembler) point(register, base asm.Register, offset int) {
	a.add(asm.Mov.Reg(register, base), asm.Add.Imm(register, int32(offset)))
}

func (a *assembler) beginReport(ring *ebpf.Map, size int, id uint32, when moment) {
	a.add(
		asm.LoadMapPtr(asm.R1, ring.FD()),
		asm.Mov.Imm(asm.R2, int32(size)),
		asm.Mov.Imm(asm.R3, 0),
		asm.FnRingbufReserve.Call(),
		asm.JEq.Imm(asm.R0, 0, "exit"),
		asm.Mov.Reg(reportRegister, asm.R0),
		asm.StoreImm(reportRegister, 0, int64(id), asm.Word),
		asm.StoreImm(reportRegister, 4, int64(when), asm.Word),
		asm.StoreMem(reportRegister, 8, addressRegister, asm.DWord),
	)
}

func (a *assembler) markSeen(seen *ebpf.Map) {
	a.add(asm.StoreImm(asm.RFP, valueSlot, 0, asm.Word))
	a.passKey(seen)
	a.point(asm.R3, asm.RFP, valueSlot)
	a.add(asm.Mov.Imm(asm.R4, int32(ebpf.UpdateAny)), asm.FnMapUpdateElem.Call())
}

// copyState does what shape.take does. The loop is unrolled, for the verifier's sake.
func (a *assembler) copyState(s shape) {
	a.read(0, s.structSize)
	for word := range s.words() {
		nextWord := "word" + strconv.Itoa(word)
		for level := range s.depth() {
			a.point(asm.R1, reportRegister, reportHeader+s.pointerAt(word, level))
			a.add(
				asm.LoadMem(addressRegister, asm.R1, 0, asm.DWord),
				asm.JLT.Imm(addressRegister, lowestAddress, nextWord),
				asm.Mov.Reg(asm.R1, addressRegister),
				asm.RSh.Imm(asm.R1, addressBits),
				asm.JNE.Imm(asm.R1, 0, nextWord),
			)
			// A page that was never touched cannot be read here, and may follow a small object.
			whole := nextWord + "." + strconv.Itoa(level)
			a.read(s.blockAt(word, level), s.blockSize)
			a.add(asm.JEq.Imm(asm.R0, 0, whole))
			a.read(s.blockAt(word, level), shortBlock)
			a.label = whole
			a.add(asm.Mov.Imm(asm.R0, 0))
		}
		a.label = nextWord
	}
}

// read copies from the address in addressRegister to an offset in the snapshot.
func (a *assembler) read(offset, size int) {
	a.point(asm.R1, reportRegister, reportHeader+offset)
	a.add(asm.Mov.Imm(asm.R2, int32(size)), asm.Mov.Reg(asm.R3, addressRegister), asm.FnProbeReadUser.Call())
}
