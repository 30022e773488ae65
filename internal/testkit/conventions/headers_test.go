package conventions

import (
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"
	"slices"
	"strings"
	"testing"
)

func TestNoHeaderHidesASideEffect(t *testing.T) {
	for _, name := range filesEndingIn(t, ".go") {
		for _, fault := range headerFaults(t, name, read(t, name)) {
			t.Errorf("%s: put the statement on a line of its own", fault)
		}
	}
}

func TestHeaderCheckTellsGoodFromBad(t *testing.T) {
	for statement, want := range map[string]string{
		"if a > 0 {}":                             "",
		"if err := f(); err != nil {}":            "",
		"if v, ok := m[k]; ok {}":                 "",
		"if c.tls, err = f(); err != nil {}":      "",
		"if _, c.err = f(); c.err != nil {}":      "",
		"if v, ok = f(); !ok {}":                  "",
		"switch n := f(); n {}":                   "",
		"switch n := f(); { case a, n > 0: }":     "",
		"switch v := f(); v.(type) {}":            "",
		"if r.Int8(); flags != 0 {}":              notAnAssignment,
		"if n++; n > 3 {}":                        notAnAssignment,
		"if c <- 1; a {}":                         notAnAssignment,
		"if a {} else if f(); b {}":               notAnAssignment,
		"switch f(); v.(type) {}":                 notAnAssignment,
		"_ = func() { switch f(); { case a: } }":  notAnAssignment,
		"if n += f(); n > 3 {}":                   changesAVariable,
		"if n = f(); n > 3 {}":                    changesAVariable,
		"if v, ok = m[k]; ok {}":                  changesAVariable,
		"if n, err = 1, f(); err != nil {}":       changesAVariable,
		"if n := f(); r.Failed {}":                notRead,
		"if n := f(); r.n > 0 {}":                 notRead,
		"if n, err = f(); n > 0 {}":               notRead,
		"switch n := f(); { case a: println(n) }": notRead,
	} {
		faults := headerFaults(t, "p.go", "package p; func _() { "+statement+" }")
		if got := strings.TrimPrefix(strings.Join(faults, "\n"), "p.go:1: "); got != want {
			t.Errorf("%s: got %q, want %q", statement, got, want)
		}
	}
}

const (
	notAnAssignment  = "the header holds a statement that is not an assignment"
	changesAVariable = "the header changes a variable, and not to a call's results that end in err or ok"
	notRead          = "the condition does not read what the header sets"
)

// headerFaults checks each if and switch in a file, whatever its build tags.
func headerFaults(t *testing.T, name, source string) (faults []string) {
	t.Helper()
	positions := token.NewFileSet()
	file, err := parser.ParseFile(positions, name, source, parser.SkipObjectResolution)
	if err != nil {
		t.Fatal(err)
	}
	for node := range ast.Preorder(file) {
		statement, conditions := header(node)
		if statement == nil {
			continue
		}
		if fault := checkHeader(statement, conditions); fault != "" {
			faults = append(faults, fmt.Sprintf("%s:%d: %s", name, positions.Position(node.Pos()).Line, fault))
		}
	}
	return faults
}

// header returns the statement before the semicolon, and what chooses the branch.
func header(node ast.Node) (statement ast.Stmt, conditions []ast.Node) {
	switch n := node.(type) {
	case *ast.IfStmt:
		return n.Init, []ast.Node{n.Cond}
	case *ast.TypeSwitchStmt:
		return n.Init, []ast.Node{n.Assign}
	case *ast.SwitchStmt:
		if n.Tag != nil {
			conditions = append(conditions, n.Tag)
		}
		for _, clause := range n.Body.List {
			for _, expression := range clause.(*ast.CaseClause).List {
				conditions = append(conditions, expression)
			}
		}
		return n.Init, conditions
	}
	return nil, nil
}

func checkHeader(statement ast.Stmt, conditions []ast.Node) (fault string) {
	assignment, ok := statement.(*ast.AssignStmt)
	if !ok {
		return notAnAssignment
	}
	set := assignment.Lhs
	if assignment.Tok != token.DEFINE {
		set = set[len(set)-1:]
		_, isCall := assignment.Rhs[0].(*ast.CallExpr)
		if assignment.Tok != token.ASSIGN || len(assignment.Rhs) > 1 || !isCall || !isErrOrOK(set[0]) {
			return changesAVariable
		}
	}
	for _, variable := range set {
		if slices.ContainsFunc(conditions, func(condition ast.Node) bool { return reads(condition, variable) }) {
			return ""
		}
	}
	return notRead
}

func isErrOrOK(variable ast.Expr) bool {
	name := types.ExprString(variable)
	name = name[strings.LastIndexByte(name, '.')+1:]
	return name == "err" || name == "ok"
}

func reads(condition ast.Node, variable ast.Expr) (found bool) {
	ast.Inspect(condition, func(node ast.Node) bool {
		if expression, ok := node.(ast.Expr); ok && types.ExprString(expression) == types.ExprString(variable) {
			found = true
		}
		// The field in a.b is not the variable b.
		if selector, ok := node.(*ast.SelectorExpr); ok {
			found = found || reads(selector.X, variable)
			return false
		}
		return !found
	})
	return found
}
