package filter

import (
	"fmt"
	"maps"
	"slices"
	"strconv"

	"github.com/expr-lang/expr/ast"
	"github.com/expr-lang/expr/parser/operator"
)

// scope holds the shapes of variables, and under "#" that of a predicate's item.
type scope map[string]*shape

func (s scope) with(name string, value *shape) scope {
	inner := maps.Clone(s)
	inner[name] = value
	return inner
}

func (x *expression) condition(node ast.Node, in scope) ast.Node {
	node, _ = x.rewrite(node, in)
	return x.call(func(args []any) any { return holds(args[0]) }, node)
}

// rewrite returns the node to run in place of the given one, and its shape.
func (x *expression) rewrite(node ast.Node, in scope) (ast.Node, *shape) {
	switch n := node.(type) {
	case *ast.StringNode:
		return n, &shape{kinds: text}
	case *ast.IntegerNode, *ast.FloatNode:
		return n, &shape{kinds: number}
	case *ast.BoolNode:
		return n, &shape{kinds: boolean}
	case *ast.IdentifierNode:
		if variable := in[n.Value]; variable != nil {
			return n, variable
		}
		return x.field(n.Value)
	case *ast.PointerNode:
		if n.Name == "" && in["#"] != nil {
			return n, in["#"]
		}
	case *ast.ChainNode:
		return x.rewrite(n.Node, in)
	case *ast.MemberNode:
		return x.member(n, in)
	case *ast.UnaryNode:
		return x.unary(n, in)
	case *ast.BinaryNode:
		return x.binary(n, in)
	case *ast.BuiltinNode:
		return x.builtin(n, in)
	case *ast.CallNode:
		if method, ok := n.Callee.(*ast.MemberNode); ok {
			return x.guard(n, x.each(in, append(pointers(n.Arguments), &method.Node)...)...), unknown
		}
		x.fail(fmt.Errorf("there is no function %s", n.Callee))
	case *ast.SliceNode:
		return x.guard(n, x.each(in, &n.Node, &n.From, &n.To)...), unknown
	case *ast.ConditionalNode:
		n.Cond = x.condition(n.Cond, in)
		x.each(in, &n.Exp1, &n.Exp2)
	case *ast.VariableDeclaratorNode:
		var value *shape
		n.Value, value = x.rewrite(n.Value, in)
		n.Expr, value = x.rewrite(n.Expr, in.with(n.Name, value))
		return n, value
	case *ast.ArrayNode:
		x.each(in, pointers(n.Nodes)...)
	case *ast.SequenceNode:
		x.each(in, pointers(n.Nodes)...)
	case *ast.MapNode:
		x.each(in, pointers(n.Pairs)...)
	case *ast.PairNode:
		x.each(in, &n.Key, &n.Value)
	}
	return node, unknown
}

func pointers(nodes []ast.Node) (all []*ast.Node) {
	for i := range nodes {
		all = append(all, &nodes[i])
	}
	return all
}

// each rewrites operands in place, and returns those that are there.
func (x *expression) each(in scope, operands ...*ast.Node) []*ast.Node {
	operands = slices.DeleteFunc(operands, func(operand *ast.Node) bool { return *operand == nil })
	for _, operand := range operands {
		var s *shape
		*operand, s = x.rewrite(*operand, in)
		x.whole = x.whole || s.kinds&object != 0 && s != unknown
	}
	return operands
}

// guard makes an operation give nil when any of its operands is nil.
func (x *expression) guard(operation ast.Node, operands ...*ast.Node) ast.Node {
	for _, operand := range operands {
		switch (*operand).(type) {
		case *ast.StringNode, *ast.IntegerNode, *ast.FloatNode:
			continue
		}
		x.variables++
		name := " v" + strconv.Itoa(x.variables)
		isNil := &ast.BinaryNode{Operator: "==", Left: &ast.IdentifierNode{Value: name}, Right: &ast.NilNode{}}
		missing := x.call(func([]any) any { return nil })
		operation = &ast.VariableDeclaratorNode{Name: name, Value: *operand, Expr: &ast.ConditionalNode{Cond: isNil, Exp1: missing, Exp2: operation}}
		*operand = &ast.IdentifierNode{Value: name}
	}
	return operation
}

func (x *expression) member(n *ast.MemberNode, in scope) (ast.Node, *shape) {
	owner, s := x.rewrite(n.Node, in)
	key, keyShape := x.rewrite(n.Property, in)
	if name, ok := key.(*ast.StringNode); ok {
		x.members[name.Value] = true
		var err error
		if s, err = s.member(name.Value); err != nil {
			x.fail(err)
			s = unknown
		}
	} else if keyShape.kinds != number {
		x.whole = true
		s = unknown
	}
	return x.call(func(args []any) any { return member(args[0], args[1]) }, owner, key), s
}

func (x *expression) unary(n *ast.UnaryNode, in scope) (ast.Node, *shape) {
	if n.Operator == "-" || n.Operator == "+" {
		return x.guard(n, x.each(in, &n.Node)...), &shape{kinds: number}
	}
	if inner := negatedComparison(n); inner != nil {
		return x.comparison(inner, true, in), &shape{kinds: boolean}
	}
	n.Node = x.condition(n.Node, in)
	return n, &shape{kinds: boolean}
}

// negatedComparison returns the "a in b" of "a not in b", or nil. That parses
// as "not (a in b)", but is a comparison like !=.
func negatedComparison(n *ast.UnaryNode) *ast.BinaryNode {
	inner, ok := n.Node.(*ast.BinaryNode)
	if ok && operator.AllowedNegateSuffix(inner.Operator) && n.Location().From > inner.Left.Location().From {
		return inner
	}
	return nil
}

func (x *expression) binary(n *ast.BinaryNode, in scope) (ast.Node, *shape) {
	switch {
	case operator.IsBoolean(n.Operator):
		n.Left = x.condition(n.Left, in)
		n.Right = x.condition(n.Right, in)
		return n, &shape{kinds: boolean}
	case tests[n.Operator] != nil, n.Operator == "matches":
		return x.comparison(n, n.Operator == "!=", in), &shape{kinds: boolean}
	case n.Operator == "??":
		x.each(in, &n.Left, &n.Right)
		return n, unknown
	}
	return x.guard(n, x.each(in, &n.Left, &n.Right)...), unknown
}

// searches are the builtins whose predicate is a condition.
var searches = []string{"all", "any", "none", "one", "count", "filter", "find", "findIndex", "findLast", "findLastIndex"}

func (x *expression) builtin(n *ast.BuiltinNode, in scope) (ast.Node, *shape) {
	if len(n.Arguments) == 0 {
		return n, unknown
	}
	var subject *shape
	n.Arguments[0], subject = x.rewrite(n.Arguments[0], in)
	operands := []*ast.Node{&n.Arguments[0]}
	isSearch := slices.Contains(searches, n.Name)
	for _, argument := range pointers(n.Arguments[1:]) {
		predicate, ok := (*argument).(*ast.PredicateNode)
		switch {
		case !ok:
			operands = append(operands, x.each(in, argument)...)
		case isSearch:
			predicate.Node = x.condition(predicate.Node, in.with("#", subject))
		default:
			x.each(in.with("#", subject), &predicate.Node)
		}
	}
	switch n.Name {
	case "fromJSON":
		return x.call(func(args []any) any { raw, _ := args[0].(string); return parseJSON([]byte(raw)) }, n.Arguments[0]), unknown
	case "filter", "find", "findLast", "first", "last":
		return x.guard(n, operands...), subject
	}
	x.whole = x.whole || !isSearch && subject.kinds&object != 0
	return x.guard(n, operands...), unknown
}
