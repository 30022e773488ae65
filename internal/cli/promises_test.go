package cli

import (
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/invopop/jsonschema"
	"github.com/prometheus/client_golang/prometheus"
	"github.com/spf13/pflag"

	"kafkatap/decode/event"
	"kafkatap/internal/output/metrics"
	"kafkatap/internal/output/report"
)

// TestPromisesAreKept fails when something that programs may rely on is gone.
// -update adds to the list, and never takes from it.
func TestPromisesAreKept(t *testing.T) {
	const path = "testdata/promises.txt"
	text, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	present := slices.Concat(commandPromises(), outputPromises(), httpPromises(t), goPromises(t))
	for line := range strings.Lines(string(text)) {
		if promise := strings.TrimSpace(line); !slices.Contains(present, promise) {
			t.Errorf("broken promise: %s", promise)
			present = append(present, promise)
		}
	}
	slices.Sort(present)
	golden(t, path, strings.Join(slices.Compact(present), "\n")+"\n")
}

func commandPromises() []string {
	all := []string{fmt.Sprintf("exit done=%d failed=%d usage=%d finding=%d", exitDone, exitFailed, exitUsage, exitFinding)}
	root, _ := newRootCommand()
	for _, cmd := range append(root.Commands(), root) {
		all = append(all, "command "+cmd.CommandPath())
		cmd.Flags().VisitAll(func(f *pflag.Flag) {
			all = append(all, "flag "+cmd.Name()+" --"+f.Name)
			if f.Shorthand != "" {
				all = append(all, "flag "+cmd.Name()+" -"+f.Shorthand+" is --"+f.Name)
			}
		})
	}
	return all
}

func outputPromises() []string {
	all := schemaPromises("event-field ", eventSchema(false))
	for _, kind := range event.Kinds {
		all = append(all, "event "+string(kind))
	}
	return append(all, jsonPaths("report-field ", reflect.TypeFor[report.Report]())...)
}

func schemaPromises(prefix string, schema *jsonschema.Schema) (all []string) {
	if schema.Items != nil {
		schema = schema.Items
	}
	if schema.Properties != nil {
		for name, property := range schema.Properties.FromOldest() {
			all = append(append(all, strings.TrimSpace(prefix+name+" "+property.Type)), schemaPromises(prefix+name+".", property)...)
		}
	}
	return all
}

func jsonPaths(prefix string, t reflect.Type) (all []string) {
	for t.Kind() == reflect.Slice || t.Kind() == reflect.Pointer {
		t = t.Elem()
	}
	// An event's own fields are promised already.
	if t.Kind() != reflect.Struct || t == reflect.TypeFor[event.Event]() {
		return nil
	}
	for _, field := range reflect.VisibleFields(t) {
		if name, _, _ := strings.Cut(field.Tag.Get("json"), ","); name != "" && name != "-" {
			all = append(append(all, prefix+name), jsonPaths(prefix+name+".", field.Type)...)
		}
	}
	return all
}

func httpPromises(t *testing.T) (all []string) {
	for _, route := range regexp.MustCompile(`"(GET /[^"]*)"`).FindAllStringSubmatch(repositoryFile(t, "internal/sidecar/http.go"), -1) {
		all = append(all, "route "+route[1])
	}
	m := metrics.New(1)
	m.CountDrops("events", nil)
	descriptions := make(chan *prometheus.Desc, 1024)
	m.Registry.Describe(descriptions)
	close(descriptions)
	pattern := regexp.MustCompile(`fqName: "(kafkatap_\w+)".*variableLabels: (\{.*\})\}`)
	for description := range descriptions {
		if parts := pattern.FindStringSubmatch(description.String()); parts != nil {
			all = append(all, "metric "+parts[1]+parts[2])
		}
	}
	return all
}

// goPromises covers every package that another module can import.
func goPromises(t *testing.T) (all []string) {
	for pkg := range goList(t, ".Imports") {
		if strings.Contains(pkg, "/internal/") {
			continue
		}
		paths, _ := filepath.Glob("../.." + strings.TrimPrefix(pkg, "kafkatap") + "/*.go")
		for _, path := range paths {
			if strings.HasSuffix(path, "_test.go") {
				continue
			}
			file, err := parser.ParseFile(token.NewFileSet(), path, nil, parser.SkipObjectResolution)
			if err != nil {
				t.Fatal(err)
			}
			if file.Name.Name == "main" {
				continue
			}
			ast.FileExports(file)
			for _, name := range exportedNames(file) {
				all = append(all, "go "+file.Name.Name+"."+name)
			}
		}
	}
	return all
}

func exportedNames(file *ast.File) (names []string) {
	ast.Inspect(file, func(node ast.Node) bool {
		switch decl := node.(type) {
		case *ast.FuncDecl:
			name := decl.Name.Name
			if decl.Recv != nil {
				name = strings.TrimPrefix(types.ExprString(decl.Recv.List[0].Type), "*") + "." + name
			}
			if ast.IsExported(name) {
				names = append(names, name+" "+signature(decl.Type))
			}
		case *ast.ValueSpec:
			for _, name := range decl.Names {
				names = append(names, name.Name)
			}
		case *ast.TypeSpec:
			names = append(names, decl.Name.Name)
			for _, member := range members(decl.Type) {
				for _, name := range member.Names {
					names = append(names, decl.Name.Name+"."+name.Name+" "+signature(member.Type))
				}
			}
		default:
			return true
		}
		return false
	})
	return names
}

func members(of ast.Expr) []*ast.Field {
	switch of := of.(type) {
	case *ast.StructType:
		return of.Fields.List
	case *ast.InterfaceType:
		return of.Methods.List
	}
	return nil
}

// signature leaves out the names of parameters, which are no promise.
func signature(of ast.Expr) string {
	function, ok := of.(*ast.FuncType)
	if !ok {
		return types.ExprString(of)
	}
	text := "func"
	for _, list := range []*ast.FieldList{function.Params, function.Results} {
		var parts []string
		for i := 0; list != nil && i < len(list.List); i++ {
			parts = append(parts, slices.Repeat([]string{signature(list.List[i].Type)}, max(1, len(list.List[i].Names)))...)
		}
		text += "(" + strings.Join(parts, ", ") + ")"
	}
	return text
}
