package filter

import (
	"errors"
	"reflect"
	"strconv"
	"strings"

	"github.com/expr-lang/expr/ast"
	"github.com/expr-lang/expr/builtin"
	"github.com/expr-lang/expr/checker"
	"github.com/expr-lang/expr/compiler"
	"github.com/expr-lang/expr/conf"
	"github.com/expr-lang/expr/file"
	"github.com/expr-lang/expr/parser"
	"github.com/expr-lang/expr/vm"

	"kafkatap/decode/event"
)

// expression is a compiled -Y. expr parses, checks and runs it; in between it
// is rewritten so that fields are read on demand and may be missing.
type expression struct {
	program *vm.Program
	machine vm.VM
	config  *conf.Config
	// fields are the event's that it names, and members the names below them.
	fields, members map[string]bool
	// whole is true if it looks at objects in ways that name no member.
	whole bool
	// problem is the first that the rewriting met.
	problem error
	// variables counts those that the rewriting made up.
	variables int

	event *event.Event
}

func newExpression() *expression {
	return &expression{config: conf.CreateNew(), fields: map[string]bool{}, members: map[string]bool{}}
}

func compile(source string) (*expression, error) {
	x := newExpression()
	tree, err := parser.ParseWithConfig(source, x.config)
	if err != nil {
		if strings.Contains(err.Error(), `Operator("=")`) {
			return nil, errors.New("compare with ==, not =")
		}
		return nil, oneLine(err)
	}
	return x, x.build(tree)
}

// build rewrites a parsed expression, and compiles it.
func (x *expression) build(tree *parser.Tree) error {
	tree.Node = x.condition(tree.Node, scope{})
	if x.problem != nil {
		return x.problem
	}
	_, err := checker.Check(tree, x.config)
	if err == nil {
		x.program, err = compiler.Compile(tree, x.config)
	}
	return oneLine(err)
}

func oneLine(err error) error {
	if located, ok := errors.AsType[*file.Error](err); ok {
		return errors.New(located.Message + ", at character " + strconv.Itoa(located.From+1))
	}
	return err
}

func (x *expression) match(e *event.Event) (bool, error) {
	x.event = e
	result, err := x.machine.Run(x.program, nil)
	return result == true, oneLine(err)
}

func (x *expression) wants(name string) bool { return x.whole || x.members[name] }

func (x *expression) fail(err error) {
	if x.problem == nil {
		x.problem = err
	}
}

// call returns a node that calls a Go function. Its name cannot be typed.
func (x *expression) call(function func(args []any) any, args ...ast.Node) ast.Node {
	name := " " + strconv.Itoa(len(x.config.Functions))
	x.config.Functions[name] = &builtin.Function{Name: name, Func: func(args ...any) (any, error) { return function(args), nil }}
	return &ast.CallNode{Callee: &ast.IdentifierNode{Value: name}, Arguments: args}
}

func (x *expression) field(name string) (ast.Node, *shape) {
	s, err := eventShape().member(name)
	if err != nil {
		x.fail(err)
		return &ast.NilNode{}, unknown
	}
	x.fields[name] = true
	if name == "msg" {
		return x.call(func([]any) any { return x.event.Message() }), s
	}
	f := jsonFields(reflect.TypeFor[event.Event]())[name]
	return x.call(func([]any) any { return x.read(reflect.ValueOf(x.event).Elem(), f) }), s
}
