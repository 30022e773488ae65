package render

import (
	"strconv"
	"strings"
)

// String gives the body on one line, leaving out what is empty.
func (v *View) String() string {
	return string(v.root().appendMembers(nil))
}

func (n node) appendMembers(b []byte) []byte {
	start := len(b)
	for child := range n.children {
		value := child.appendInline(nil)
		if n.kind == object && (child.kind == null || string(value) == "[]" || string(value) == "false") {
			continue
		}
		if len(b) > start {
			b = append(b, ", "...)
		}
		if child.name != "" {
			b = append(append(b, child.name...), '=')
		}
		b = append(b, value...)
	}
	return b
}

func (n node) appendInline(b []byte) []byte {
	switch n.kind {
	case null:
		b = append(b, "null"...)
	case boolean:
		b = strconv.AppendBool(b, n.integer != 0)
	case integer:
		b = strconv.AppendInt(b, n.integer, 10)
	case float:
		b = strconv.AppendFloat(b, n.float, 'f', -1, 64)
	case text:
		if n.text == "" || strings.ContainsAny(n.text, " ,\"\n") {
			b = strconv.AppendQuote(b, n.text)
		} else {
			b = append(b, n.text...)
		}
	case object:
		b = append(n.appendMembers(append(b, '{')), '}')
	case array:
		b = append(n.appendMembers(append(b, '[')), ']')
	}
	if n.note != "" {
		b = append(append(append(b, " ("...), n.note...), ')')
	}
	return b
}

// Tree gives the body as indented lines. They hold text from the wire, which
// the caller must neutralise.
func (v *View) Tree(line func(text string)) {
	if root := v.root(); root.isBranch() {
		root.tree("", "", line)
	} else {
		line("(no fields)")
	}
}

// tree writes an object's members, the first after lead and the rest after indent.
func (n node) tree(lead, indent string, line func(string)) {
	for child := range n.children {
		switch {
		case child.redundant:
			continue
		case !child.isBranch():
			line(lead + child.name + ": " + string(child.appendInline(nil)))
		case child.kind == object:
			line(lead + child.name + ":")
			child.tree(indent+"  ", indent+"  ", line)
		default:
			line(lead + child.name + ":")
			for item := range child.children {
				item.item(indent+"  ", line)
			}
		}
		lead = indent
	}
}

// item writes an array's object, on one line if it is small and flat.
func (n node) item(indent string, line func(string)) {
	const widest = 96
	var members []string
	width := len(indent)
	for child := range n.children {
		if !child.isBranch() {
			members = append(members, child.name+": "+string(child.appendInline(nil)))
			width += len(members[len(members)-1]) + 2
		}
		if child.isBranch() || width > widest && !n.brief {
			n.tree(indent+"- ", indent+"  ", line)
			return
		}
	}
	line(indent + "- " + strings.Join(members, ", "))
}

// isBranch is true for what needs lines of its own: an object with members, or
// an array of objects.
func (n node) isBranch() bool {
	if n.kind == object || n.kind == array {
		for child := range n.children {
			return n.kind == object || child.kind == object
		}
	}
	return false
}
