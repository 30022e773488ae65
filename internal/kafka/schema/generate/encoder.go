package main

import (
	"fmt"
	"go/ast"
	"go/types"
	"reflect"
	"strings"
)

type field struct {
	name, kind string
	// attributes is Go source for the rest of a schema.Field.
	attributes string
	fields     []field
}

// readFields reads the statements that encode one struct. kmsg gives each
// field a block, under a test of the version if it needs one, and ends with
// the tagged fields under a test of isFlexible.
func readFields(statements []ast.Stmt, owner reflect.Type) (fields []field) {
	for _, statement := range statements {
		if labelled, ok := statement.(*ast.LabeledStmt); ok {
			statement = labelled.Stmt
		}
		switch s := statement.(type) {
		case *ast.BlockStmt:
			fields = append(fields, readField(s, owner, ""))
		case *ast.IfStmt:
			condition := types.ExprString(s.Cond)
			if condition == "isFlexible" {
				fields = append(fields, readTags(s.Body, owner)...)
			} else if strings.HasPrefix(condition, "version") {
				fields = append(fields, readField(s.Body, owner, versions(condition)))
			}
		}
	}
	return fields
}

func readTags(block *ast.BlockStmt, owner reflect.Type) (fields []field) {
	tags := first[*ast.SwitchStmt](block)
	if tags == nil {
		return nil
	}
	for _, statement := range tags.Body.List {
		clause := statement.(*ast.CaseClause)
		fields = append(fields, readField(first[*ast.BlockStmt](clause), owner, ", Tagged: true, Tag: "+types.ExprString(clause.List[0])))
	}
	return fields
}

func versions(condition string) (attributes string) {
	var from, to int
	n, _ := fmt.Sscanf(condition, "version >= %d && version <= %d", &from, &to)
	if n == 0 {
		panic("unknown version test: " + condition)
	}
	if from > 0 {
		attributes += fmt.Sprintf(", Since: %d", from)
	}
	if n == 2 {
		attributes += fmt.Sprintf(", Before: %d", to+1)
	}
	return attributes
}

func readField(block *ast.BlockStmt, owner reflect.Type, attributes string) field {
	f := field{name: fieldName(block), attributes: attributes}
	declared, _ := owner.FieldByName(f.name)
	goType := declared.Type
	inner := block
	if goType.Kind() == reflect.Slice && goType.Elem().Kind() != reflect.Uint8 {
		f.attributes += ", Array: true"
		goType = goType.Elem()
		inner = first[*ast.RangeStmt](block).Body
	}
	if goType.Kind() == reflect.Pointer {
		f.attributes += ", Nullable: true"
		goType = goType.Elem()
		if goType.Kind() == reflect.Struct {
			inner = first[*ast.IfStmt](block).Else.(*ast.BlockStmt)
		}
	}
	f.kind = kinds[goType.Kind()]
	switch {
	case f.kind == "":
		panic(fmt.Sprintf("%s.%s has an unknown kind", owner, f.name))
	case f.kind == "Struct":
		f.fields = readFields(inner.List, goType)
	case f.kind == "Bytes" && strings.HasPrefix(f.name, "Record"):
		f.kind = "Records"
	}
	return f
}

var kinds = map[reflect.Kind]string{
	reflect.Bool: "Bool", reflect.Int8: "Int8", reflect.Int16: "Int16", reflect.Uint16: "Uint16",
	reflect.Int32: "Int32", reflect.Int64: "Int64", reflect.Float64: "Float64", reflect.Array: "UUID",
	reflect.String: "String", reflect.Slice: "Bytes", reflect.Struct: "Struct",
}

// fieldName returns the X of the block's first v.X.
func fieldName(block *ast.BlockStmt) string {
	for node := range ast.Preorder(block) {
		if selector, ok := node.(*ast.SelectorExpr); ok && types.ExprString(selector.X) == "v" {
			return selector.Sel.Name
		}
	}
	panic("a block encodes no field")
}

func first[T ast.Node](root ast.Node) (none T) {
	for node := range ast.Preorder(root) {
		if found, ok := node.(T); ok {
			return found
		}
	}
	return none
}
