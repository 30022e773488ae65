package filter

import (
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/expr-lang/expr/ast"
	"github.com/expr-lang/expr/parser"
	"github.com/expr-lang/expr/parser/operator"

	"kafkatap/decode/event"
)

// Operator says how a Term joins others.
type Operator int

// The operators. Not has only a Left.
const (
	Leaf Operator = iota
	And
	Or
	Not
)

// Term is a part of an expression, for a caller that has an index and so can
// judge some parts without an event. It is not safe for concurrent use.
type Term struct {
	Operator    Operator
	Left, Right *Term

	// Fields are those that a Leaf reads, and Match runs it.
	Fields []string
	Match  func(e *event.Event) (bool, error)
	// Number or Instant is set if a Leaf compares one field with constants. It
	// judges that field's value. Without a value the Leaf is false.
	Number  func(value float64) bool
	Instant func(value time.Time) bool
}

// Split compiles an expression as terms. An error is a mistake in it.
func Split(source string) (*Term, error) {
	whole, err := compile(source)
	if err != nil {
		return nil, err
	}
	if whole.fields["request_hex"] || whole.fields["response_hex"] {
		return nil, errors.New("a frame's hex can be filtered only by 'kafkatap read -x'")
	}
	tree, err := parser.Parse(source)
	if err != nil {
		return nil, err
	}
	return split(tree, tree.Node)
}

func split(tree *parser.Tree, node ast.Node) (term *Term, err error) {
	if n, ok := node.(*ast.BinaryNode); ok && operator.IsBoolean(n.Operator) {
		term = &Term{Operator: Or}
		if n.Operator == "&&" || n.Operator == "and" {
			term.Operator = And
		}
		term.Left, err = split(tree, n.Left)
		if err == nil {
			term.Right, err = split(tree, n.Right)
		}
		return term, err
	}
	if n, ok := node.(*ast.UnaryNode); ok && (n.Operator == "!" || n.Operator == "not") && negatedComparison(n) == nil {
		term = &Term{Operator: Not}
		term.Left, err = split(tree, n.Node)
		return term, err
	}
	term = &Term{}
	// This comes first, since compiling rewrites the node.
	term.findConstants(node)
	x := newExpression()
	err = x.build(&parser.Tree{Node: node, Source: tree.Source})
	term.Fields = slices.Sorted(maps.Keys(x.fields))
	term.Match = x.match
	return term, err
}

// signs gives, for each comparison, whether it accepts less, equal and greater.
var signs = map[string][3]bool{
	"<": {true, false, false}, "<=": {true, true, false}, "==": {false, true, false},
	"!=": {true, false, true}, ">=": {false, true, true}, ">": {false, false, true},
}

func (t *Term) findConstants(node ast.Node) {
	n, ok := node.(*ast.BinaryNode)
	if !ok {
		return
	}
	if _, ok := n.Left.(*ast.IdentifierNode); !ok {
		return
	}
	accepts, isComparison := signs[n.Operator]
	constant, isNumber := numberOf(n.Right)
	words, isText := n.Right.(*ast.StringNode)
	list, isList := n.Right.(*ast.ArrayNode)
	switch {
	case isComparison && isNumber:
		t.Number = func(value float64) bool {
			return accepts[0] && value < constant || accepts[1] && value == constant || accepts[2] && value > constant
		}
	case isComparison && isText:
		if at, ok := parseInstant(words.Value); ok {
			t.Instant = func(value time.Time) bool { return accepts[value.Compare(at)+1] }
		}
	case n.Operator == "in" && isList:
		t.Number = oneOf(list.Nodes)
	}
}

// oneOf returns nil unless all the nodes are numbers.
func oneOf(nodes []ast.Node) func(float64) bool {
	var constants []float64
	for _, node := range nodes {
		constant, ok := numberOf(node)
		if !ok {
			return nil
		}
		constants = append(constants, constant)
	}
	slices.Sort(constants)
	return func(value float64) bool {
		_, found := slices.BinarySearch(constants, value)
		return found
	}
}

func numberOf(node ast.Node) (value float64, ok bool) {
	switch n := node.(type) {
	case *ast.IntegerNode:
		return float64(n.Value), true
	case *ast.FloatNode:
		return n.Value, true
	}
	return 0, false
}

// Field is a name that an expression can use.
type Field struct {
	Path string `json:"path"`
	// Values are all that it can have, if they are a closed set.
	Values []string `json:"values,omitzero"`
}

// Fields lists the members of a path, or those of an event for no path.
func Fields(path []string) (fields []Field) {
	owner := eventShape()
	for _, name := range path {
		owner = owner.members[name]
		if owner == nil {
			return nil
		}
	}
	for _, name := range slices.Sorted(maps.Keys(owner.members)) {
		member := owner.members[name]
		field := Field{Path: member.path}
		if member.words != nil {
			field.Values = member.words.words
		}
		fields = append(fields, field)
	}
	return fields
}
