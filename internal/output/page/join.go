package page

import (
	"fmt"
	"regexp"
	"strings"
)

// join makes one script of a module and all that it imports, because a saved
// page cannot load files. Each module keeps a scope of its own.
//
// It knows two forms, each at the start of a line: "import {a, b} from './c.js';"
// and "export" before const, function or class. Imports must not form a circle.
func join(main string) string {
	imports := regexp.MustCompile(`(?m)^import (\{[^}]*\}) from '\./([\w.]+)';`)
	exports := regexp.MustCompile(`(?m)^export ((?:const|class|function|async function) (\w+))`)
	var script strings.Builder
	script.WriteString("'use strict';\nconst modules = {};\n")
	added := map[string]bool{}
	var add func(name string)
	add = func(name string) {
		if added[name] {
			return
		}
		added[name] = true
		source := text("js/" + name)
		for _, match := range imports.FindAllStringSubmatch(source, -1) {
			add(match[2])
		}
		var names []string
		for _, match := range exports.FindAllStringSubmatch(source, -1) {
			names = append(names, match[2])
		}
		source = imports.ReplaceAllString(source, "const $1 = modules['$2'];")
		source = exports.ReplaceAllString(source, "$1")
		fmt.Fprintf(&script, "modules['%s'] = (() => {\n%sreturn {%s};\n})();\n", name, source, strings.Join(names, ", "))
	}
	add(main)
	return script.String()
}
