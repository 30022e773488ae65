package filter

import (
	"errors"
	"fmt"
	"regexp"
	"slices"

	"github.com/expr-lang/expr/ast"
	"github.com/expr-lang/expr/parser/operator"
)

// comparison is false when either side is missing, negated or not.
func (x *expression) comparison(n *ast.BinaryNode, negated bool, in scope) ast.Node {
	left, leftShape := x.rewrite(n.Left, in)
	right, rightShape := x.rewrite(n.Right, in)
	_, leftIsNil := left.(*ast.NilNode)
	if _, rightIsNil := right.(*ast.NilNode); (leftIsNil || rightIsNil) && (n.Operator == "==" || n.Operator == "!=") {
		return x.call(func(args []any) any { return (args[0] == nil && args[1] == nil) != negated }, left, right)
	}
	x.whole = x.whole || rightShape.kinds&object != 0 && rightShape != unknown
	t := tests[n.Operator]
	switch {
	case n.Operator == "matches":
		t = x.pattern(right)
	case operator.IsComparison(n.Operator) && (leftShape.words == levels || rightShape.words == levels):
		t = byRank(t)
	}
	left = x.literal(left, n.Operator, rightShape)
	right = x.literal(right, n.Operator, leftShape)
	return x.call(func(args []any) any {
		return args[0] != nil && args[1] != nil && t.onAny(args[0], args[1]) != negated
	}, left, right)
}

func (x *expression) pattern(node ast.Node) test {
	source, ok := node.(*ast.StringNode)
	if !ok {
		x.fail(errors.New("matches takes a regular expression in quotes"))
		return nil
	}
	pattern, err := regexp.Compile(source.Value)
	x.fail(err)
	return textual(func(a, _ string) bool { return pattern.MatchString(a) })
}

func byRank(t test) test {
	return textual(func(a, b string) bool { return t(slices.Index(levels.words, a), slices.Index(levels.words, b)) })
}

// literal refuses a constant that the field it is compared with can never
// equal, and turns text into a time where one is due.
func (x *expression) literal(node ast.Node, op string, field *shape) ast.Node {
	if field.path == "" {
		return node
	}
	var kind kinds
	switch n := node.(type) {
	case *ast.ArrayNode:
		for i := range n.Nodes {
			n.Nodes[i] = x.literal(n.Nodes[i], op, field)
		}
		return node
	case *ast.IntegerNode, *ast.FloatNode:
		kind = number
	case *ast.BoolNode:
		kind = boolean
	case *ast.StringNode:
		isWhole := op == "==" || op == "!=" || op == "in" || operator.IsComparison(op)
		kind = text
		switch {
		case field.kinds == instant:
			at, ok := parseInstant(n.Value)
			if !ok {
				x.fail(fmt.Errorf("%q is not a time such as 2026-01-31T14:05:00Z", n.Value))
			}
			return x.call(func([]any) any { return at })
		case field.words != nil && isWhole && !field.words.has(n.Value):
			x.fail(field.words.refuse(n.Value))
		case op == "in" && field.kinds&object != 0:
			_, err := field.member(n.Value)
			if field.kinds == object {
				x.fail(err)
			}
			return node
		}
	default:
		return node
	}
	if field.kinds&kind == 0 {
		x.fail(fmt.Errorf("%s holds %s, so it cannot be compared with %s", field.path, kindWords[field.kinds&-field.kinds], node))
	}
	return node
}
