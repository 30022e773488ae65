package schema

import (
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
)

// A field that is asked for by a wrong name reads as absent, and nothing fails.
// So this test finds the names in the source, and looks each one up.
func TestEveryNameInTheSourceIsAField(t *testing.T) {
	known := map[string]bool{}
	for _, api := range APIs() {
		addNames(known, api.Request)
		addNames(known, api.Response)
	}
	positions := token.NewFileSet()
	var used []*ast.BasicLit
	for _, file := range parseUsers(t, positions) {
		for node := range ast.Preorder(file) {
			used = append(used, namesUsedBy(node)...)
			for _, literal := range namesDeclaredBy(node) {
				known[textOf(literal)] = true
			}
		}
	}
	for _, literal := range used {
		if !known[textOf(literal)] {
			t.Errorf("%s: no message has the field %s", positions.Position(literal.Pos()), literal.Value)
		}
	}
	if len(used) < 150 {
		t.Errorf("only %d names were found", len(used))
	}
}

func addNames(known map[string]bool, fields []Field) {
	for _, f := range fields {
		known[f.Name] = true
		addNames(known, f.Fields)
	}
}

// parseUsers returns the source of each package that imports this one, without tests.
func parseUsers(t *testing.T, positions *token.FileSet) (files []*ast.File) {
	t.Helper()
	const root = "../../.."
	byFolder := map[string][]*ast.File{}
	users := map[string]bool{}
	err := fs.WalkDir(os.DirFS(root), ".", func(path string, _ fs.DirEntry, err error) error {
		if err != nil || !strings.HasSuffix(path, ".go") || strings.HasSuffix(path, "_test.go") {
			return err
		}
		file, err := parser.ParseFile(positions, filepath.Join(root, path), nil, parser.SkipObjectResolution)
		if err != nil {
			return err
		}
		folder := filepath.Dir(path)
		byFolder[folder] = append(byFolder[folder], file)
		if slices.ContainsFunc(file.Imports, func(i *ast.ImportSpec) bool { return textOf(i.Path) == "kafkatap/internal/kafka/schema" }) {
			users[folder] = true
		}
		return nil
	})
	if err != nil {
		t.Fatal(err)
	}
	for folder := range users {
		files = append(files, byFolder[folder]...)
	}
	return files
}

// namesUsedBy finds the arguments of Get and First, and what a field's Name is compared with.
func namesUsedBy(node ast.Node) (names []*ast.BasicLit) {
	switch n := node.(type) {
	case *ast.CallExpr:
		callee := types.ExprString(n.Fun)
		if strings.HasSuffix(callee, ".First") || strings.HasSuffix(callee, ".Get") && !strings.HasSuffix(callee, ".Tag.Get") {
			return literals(n.Args...)
		}
	case *ast.BinaryExpr:
		if isFieldName(n.X) && (n.Op == token.EQL || n.Op == token.NEQ) {
			return literals(n.Y)
		}
	case *ast.SwitchStmt:
		if n.Tag != nil && isFieldName(n.Tag) {
			for _, clause := range n.Body.List {
				names = append(names, literals(clause.(*ast.CaseClause).List...)...)
			}
		}
	}
	return names
}

// namesDeclaredBy finds the fields of messages that are not in the table.
func namesDeclaredBy(node ast.Node) []*ast.BasicLit {
	switch n := node.(type) {
	case *ast.KeyValueExpr:
		if key, ok := n.Key.(*ast.Ident); ok && strings.EqualFold(key.Name, "name") {
			return literals(n.Value)
		}
	case *ast.CallExpr:
		zooKeeperFields := []string{"listOf", "structOf", "text", "texts", "int32Field", "int64Field"}
		if slices.Contains(zooKeeperFields, types.ExprString(n.Fun)) {
			return literals(n.Args...)
		}
	}
	return nil
}

func isFieldName(expression ast.Expr) bool {
	text := types.ExprString(expression)
	return text == "f.Name" || strings.HasSuffix(text, ".Field.Name")
}

// literals keeps the strings that are not empty.
func literals(expressions ...ast.Expr) (found []*ast.BasicLit) {
	for _, expression := range expressions {
		if literal, ok := expression.(*ast.BasicLit); ok && textOf(literal) != "" {
			found = append(found, literal)
		}
	}
	return found
}

func textOf(literal *ast.BasicLit) string {
	text, _ := strconv.Unquote(literal.Value)
	return text
}
