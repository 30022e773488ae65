package zookeeper

import "cmp"

// The sizes of the headers. The handshake and the four-letter words have none.
const (
	requestHeaderSize = 8
	replyHeaderSize   = 16
)

// Message is a request or a reply as it was seen.
type Message struct {
	// Raw is the frame after its length, or all of a four-letter word or its
	// reply. It is empty if the message was not seen.
	Raw []byte
	// Partial means that Raw is only the start.
	Partial bool
}

// Exchange is a request with its reply, read. It borrows both.
type Exchange struct {
	Op   Op
	Xid  int32
	Zxid int64
	// Code is the reply's error or, in a multi, that of the part at fault.
	Code Code
	// Request and Reply are zero for what was not seen. Of a message that is
	// partial or malformed they hold the fields before the fault.
	Request, Reply Value
	// RequestErr and ReplyErr are set for a whole message that is malformed.
	RequestErr, ReplyErr *Error

	request, reply Message
	// requestRead and replyRead are true for a message that was read to its end.
	requestRead, replyRead bool
}

// Parse reads an exchange of the operation that a Conn gave.
func Parse(op Op, request, reply Message) *Exchange {
	x := &Exchange{Op: op, request: request, reply: reply}
	if op == Command {
		x.parseCommand()
		return x
	}
	if len(request.Raw) >= x.headerSize(false) && len(request.Raw) > 0 {
		x.parseRequest()
	}
	if len(reply.Raw) >= x.headerSize(true) && len(reply.Raw) > 0 {
		x.parseReply()
	}
	return x
}

// valueBytes covers a Value, the growth of its list, and what is made of it.
const valueBytes = 512

// Cost is about the most memory that reading an exchange takes. Four bytes on the
// wire can be a value, so its size alone says little.
func Cost(op Op, request, reply Message) int {
	x := Exchange{Op: op}
	count := func(m Message, isReply bool, layout []field) int {
		r := reader{frame: m.Raw, at: min(x.headerSize(isReply), len(m.Raw)), isReply: isReply, onlyCounts: true}
		r.members(layout)
		return len(m.Raw) + r.values*valueBytes
	}
	return count(request, false, operations[op].request) + count(reply, true, operations[op].reply)
}

// Header returns the fields before the body of the request or the reply, if they were seen.
func (x *Exchange) Header(isReply bool) []Value {
	r := reader{frame: x.request.Raw}
	layout := []field{{name: "xid", kind: Int32}, {name: "opcode", kind: Int32}}
	if isReply {
		r.frame = x.reply.Raw
		layout = []field{{name: "xid", kind: Int32}, {name: "zxid", kind: Int64}, {name: "error_code", kind: Int32}}
	}
	if !x.HasHeader() {
		return nil
	}
	return r.members(layout)
}

func (x *Exchange) headerSize(isReply bool) int {
	switch {
	case x.Op == Connect:
		return 0
	case isReply:
		return replyHeaderSize
	}
	return requestHeaderSize
}

func (x *Exchange) parseCommand() {
	x.Request = Value{Kind: Struct}
	if len(x.reply.Raw) > 0 {
		x.Reply = Value{Kind: Struct, Items: []Value{{Name: "text", Kind: Data, Bytes: x.reply.Raw, Raw: x.reply.Raw}}}
	}
	x.requestRead = true
	x.replyRead = true
}

func (x *Exchange) parseRequest() {
	r := reader{frame: x.request.Raw, at: x.headerSize(false)}
	if x.Op != Connect {
		x.Xid = int32At(r.frame, 0)
	}
	known, ok := operations[x.Op]
	if !ok {
		x.RequestErr = &Error{Field: "the opcode", Offset: prefixSize + 4, problem: "is not known"}
		return
	}
	x.Request, x.RequestErr = r.body(known.request)
	x.requestRead = x.RequestErr == nil && !x.request.Partial
	if x.request.Partial {
		x.RequestErr = nil
	}
}

func (x *Exchange) parseReply() {
	r := reader{frame: x.reply.Raw, at: x.headerSize(true), isReply: true}
	if x.Op != Connect {
		x.Xid = int32At(r.frame, 0)
		x.Zxid = int64At(r.frame, 4)
		x.Code = Code(int32At(r.frame, 12))
	}
	known, ok := operations[x.Op]
	// Some errors are followed by a body that says nothing.
	if !ok || x.Code != 0 {
		return
	}
	x.Reply, x.ReplyErr = r.body(known.reply)
	x.replyRead = x.ReplyErr == nil && !x.reply.Partial
	if x.reply.Partial {
		x.ReplyErr = nil
	}
	if x.Op == Multi {
		x.Code = faultIn(x.Reply.Get("parts").Items)
	}
}

// faultIn finds why a multi failed. The parts before the one at fault say 0, and
// those after it RuntimeInconsistency.
func faultIn(results []Value) (code Code) {
	for _, result := range results {
		code = cmp.Or(code, Code(result.Get("error_code").Int))
	}
	return code
}

// Name is the operation's, or the four-letter word.
func (x *Exchange) Name() string {
	if x.Op == Command {
		return string(x.request.Raw[:min(len(x.request.Raw), wordSize)])
	}
	return x.Op.String()
}

// HasHeader is false for the handshake and a four-letter word, which have no xid.
func (x *Exchange) HasHeader() bool { return x.Op != Connect && x.Op != Command }

// Answered reports whether the reply's header was seen.
func (x *Exchange) Answered() bool { return len(x.reply.Raw) >= max(x.headerSize(true), 1) }

// Step is what an exchange does to one znode.
type Step struct {
	Op Op
	// Path is the final name of a sequential znode, if the reply gave it.
	Path string
	Code Code
	// Done is true if the reply shows that it succeeded.
	Done           bool
	Request, Reply Value
}

// Data is what the step wrote or read.
func (s *Step) Data() []byte {
	if s.Op == GetData {
		return s.Reply.Get("data").Bytes
	}
	return s.Request.Get("data").Bytes
}

// IsEphemeral reports whether the step makes a znode that ends with its session.
func (s *Step) IsEphemeral() bool {
	const ephemeral, ephemeralSequential = 1, 3
	mode := s.Request.Get("mode").Int
	return s.Op.IsCreate() && (mode == ephemeral || mode == ephemeralSequential)
}

// Steps lists the parts of a multi, or else the exchange itself if it has a path.
func (x *Exchange) Steps() (steps []Step) {
	if x.Op != Multi && x.Op != MultiRead {
		step := newStep(x.Op, x.Request, x.Reply)
		step.Code = x.Code
		step.Done = x.Answered() && x.Code == 0
		if step.Path == "" {
			return nil
		}
		return []Step{step}
	}
	results := x.Reply.Get("parts").Items
	for i, part := range x.Request.Get("parts").Items {
		var result Value
		if i < len(results) {
			result = results[i]
		}
		step := newStep(Op(part.Int), part, result)
		step.Code = Code(result.Get("error_code").Int)
		step.Done = result.Exists() && Op(result.Int) != failedPart
		if x.Op == Multi && step.Code == runtimeInconsistency && x.Code != step.Code {
			step.Code = 0
		}
		steps = append(steps, step)
	}
	return steps
}

func newStep(op Op, request, reply Value) Step {
	return Step{Op: op, Path: cmp.Or(reply.Get("path").Text(), request.Get("path").Text()), Request: request, Reply: reply}
}
