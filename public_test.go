package kafkatap_test

import (
	"go/ast"
	"go/importer"
	"go/parser"
	"go/token"
	"go/types"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
)

// publicPackages lists what another module can import.
func publicPackages(t *testing.T) (paths []string) {
	t.Helper()
	for _, path := range strings.Fields(goCommand(t, ".", "list", "-f", `{{if ne .Name "main"}}{{.ImportPath}}{{end}}`, "./...")) {
		if !isInternal(path) {
			paths = append(paths, path)
		}
	}
	return paths
}

func isInternal(path string) bool { return slices.Contains(strings.Split(path, "/"), "internal") }

func sourceFiles(path string) []string {
	files, _ := filepath.Glob("." + strings.TrimPrefix(path, "kafkatap") + "/*.go")
	return files
}

func TestEveryPublicPackageIsDocumented(t *testing.T) {
	page := readFile(t, "docs/library.md")
	for _, path := range publicPackages(t) {
		if !strings.Contains(page, "| `"+path+"` |") {
			t.Errorf("docs/library.md does not list %s", path)
		}
		hasExample := func(file string) bool { return strings.Contains(readFile(t, file), "\t// Output:") }
		if !slices.ContainsFunc(sourceFiles(path), hasExample) {
			t.Errorf("%s has no example that runs", path)
		}
	}
}

func TestPublicPackagesSpeakOfOptionsNotFlags(t *testing.T) {
	// A flag may follow the command that it belongs to.
	command := regexp.MustCompile(`kafkatap [a-z]+ -[-a-z]+`)
	flag := regexp.MustCompile(`--[a-z]|\s-b\b`)
	for _, path := range publicPackages(t) {
		for _, name := range sourceFiles(path) {
			if strings.HasSuffix(name, "_test.go") {
				continue
			}
			file, err := parser.ParseFile(token.NewFileSet(), name, nil, parser.SkipObjectResolution)
			if err != nil {
				t.Fatal(err)
			}
			for node := range ast.Preorder(file) {
				if literal, ok := node.(*ast.BasicLit); ok && flag.MatchString(command.ReplaceAllString(literal.Value, "")) {
					t.Errorf("%s names a flag: %s", name, literal.Value)
				}
			}
		}
	}
}

func TestEveryTypeInAPublicSignatureCanBeNamed(t *testing.T) {
	paths := publicPackages(t)
	compiled := map[string]string{}
	for line := range strings.Lines(goCommand(t, ".", append([]string{"list", "-export", "-deps", "-f", "{{.ImportPath}} {{.Export}}"}, paths...)...)) {
		path, file, _ := strings.Cut(strings.TrimSpace(line), " ")
		compiled[path] = file
	}
	imports := importer.ForCompiler(token.NewFileSet(), "gc", func(path string) (io.ReadCloser, error) { return os.Open(compiled[path]) })
	for _, path := range paths {
		pkg, err := imports.Import(path)
		if err != nil {
			t.Fatal(err)
		}
		for _, problem := range unnameableTypes(pkg) {
			t.Errorf("%s: %s", path, problem)
		}
	}
}

func TestUnnameableTypesAreFound(t *testing.T) {
	const source = `package p
		type hidden struct{ Promoted func(map[string][]*other) }
		type other int
		type Box[T any] struct{}
		type Outer struct { hidden; private other }
		type Doer interface{ Do() chan other }
		func (*Outer) Get() Box[other] { return Box[other]{} }
		func Fine(Outer, error) {}
		const Level other = 1`
	files := token.NewFileSet()
	file, err := parser.ParseFile(files, "p.go", source, 0)
	if err != nil {
		t.Fatal(err)
	}
	pkg, err := new(types.Config).Check("p", files, []*ast.File{file}, nil)
	if err != nil {
		t.Fatal(err)
	}
	want := []string{"Doer uses p.other", "Level uses p.other", "Outer uses p.other", "Outer.Get uses p.other"}
	if got := unnameableTypes(pkg); !slices.Equal(got, want) {
		t.Errorf("got %q", got)
	}
}

// unnameableTypes lists the exported names whose types another module could not write.
func unnameableTypes(pkg *types.Package) (problems []string) {
	check := func(name string, of types.Type) {
		for _, used := range typeNames(of) {
			if used.Pkg() != nil && (!used.Exported() || isInternal(used.Pkg().Path())) {
				problems = append(problems, name+" uses "+used.Pkg().Path()+"."+used.Name())
			}
		}
	}
	for _, name := range pkg.Scope().Names() {
		object := pkg.Scope().Lookup(name)
		if !object.Exported() {
			continue
		}
		if _, isType := object.(*types.TypeName); !isType {
			check(name, object.Type())
			continue
		}
		check(name, object.Type().Underlying())
		for method := range types.NewMethodSet(types.NewPointer(object.Type())).Methods() {
			if method.Obj().Exported() {
				check(name+"."+method.Obj().Name(), method.Type())
			}
		}
	}
	return problems
}

// typeNames lists the names that it takes to write a type, or to use its members.
func typeNames(of types.Type) (names []*types.TypeName) {
	add := func(part types.Type) { names = append(names, typeNames(part)...) }
	switch of := of.(type) {
	case *types.Alias:
		names = append(names, of.Obj())
	case *types.Named:
		names = append(names, of.Obj())
		for argument := range of.TypeArgs().Types() {
			add(argument)
		}
	case *types.Map:
		add(of.Key())
		add(of.Elem())
	case interface{ Elem() types.Type }:
		add(of.Elem())
	case *types.Signature:
		add(of.Params())
		add(of.Results())
	case *types.Tuple:
		for variable := range of.Variables() {
			add(variable.Type())
		}
	case *types.Interface:
		for method := range of.Methods() {
			add(method.Type())
		}
	case *types.Struct:
		for field := range of.Fields() {
			if field.Exported() {
				add(field.Type())
			} else if field.Embedded() {
				add(field.Type().Underlying())
			}
		}
	}
	return names
}
