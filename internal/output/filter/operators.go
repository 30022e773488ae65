package filter

import (
	"cmp"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/expr-lang/expr/vm/runtime"
)

// These stand in for expr's own operators, which fail on a missing value.

// member looks into each item of a list, and gives a flat list of what it finds.
func member(owner, key any) any {
	switch o := owner.(type) {
	case map[string]any:
		if name, ok := key.(string); ok {
			return o[name]
		}
	case []any:
		if i, ok := integer(key); ok {
			if i < 0 {
				i += int64(len(o))
			}
			if i < 0 || i >= int64(len(o)) {
				return nil
			}
			return o[i]
		}
		var found []any
		for _, item := range o {
			value := member(item, key)
			if list, ok := value.([]any); ok {
				found = append(found, list...)
			} else if value != nil {
				found = append(found, value)
			}
		}
		if found != nil {
			return found
		}
	case nil, string, bool, int64, float64:
	default:
		return runtime.Fetch(owner, key)
	}
	return nil
}

// holds is a value's worth as a condition: there, and not false.
func holds(value any) bool {
	if list, ok := value.([]any); ok {
		return slices.ContainsFunc(list, holds)
	}
	return value != nil && value != false
}

func integer(value any) (int64, bool) {
	if i, ok := value.(int); ok {
		return int64(i), true
	}
	i, ok := value.(int64)
	return i, ok
}

func float(value any) (float64, bool) {
	if i, ok := integer(value); ok {
		return float64(i), true
	}
	f, ok := value.(float64)
	return f, ok
}

// order compares two values, if they are of one kind.
func order(a, b any) (sign int, ok bool) {
	switch left := a.(type) {
	case string:
		right, ok := b.(string)
		return strings.Compare(left, right), ok
	case time.Time:
		right, ok := b.(time.Time)
		return left.Compare(right), ok
	case time.Duration:
		right, ok := b.(time.Duration)
		return cmp.Compare(left, right), ok
	}
	if left, ok := integer(a); ok {
		if right, ok := integer(b); ok {
			return cmp.Compare(left, right), true
		}
	}
	left, leftOK := float(a)
	right, rightOK := float(b)
	return cmp.Compare(left, right), leftOK && rightOK
}

func equal(a, b any) bool {
	if sign, ok := order(a, b); ok {
		return sign == 0
	}
	if left, ok := a.([]any); ok {
		right, ok := b.([]any)
		return ok && slices.EqualFunc(left, right, equal)
	}
	return reflect.DeepEqual(a, b)
}

func isIn(item, collection any) bool {
	switch c := collection.(type) {
	case []any:
		return slices.ContainsFunc(c, func(other any) bool { return equal(item, other) })
	case []int:
		return slices.ContainsFunc(c, func(other int) bool { return equal(item, other) })
	case []string:
		return slices.ContainsFunc(c, func(other string) bool { return item == other })
	case map[string]any:
		return member(c, item) != nil
	}
	return equal(item, collection)
}

type test func(a, b any) bool

func ordered(accept ...int) test {
	return func(a, b any) bool {
		sign, ok := order(a, b)
		return ok && slices.Contains(accept, sign)
	}
}

func textual(accept func(a, b string) bool) test {
	return func(a, b any) bool {
		left, leftOK := a.(string)
		right, rightOK := b.(string)
		return leftOK && rightOK && accept(left, right)
	}
}

var tests = map[string]test{
	"==": equal, "!=": equal, "in": isIn, "<": ordered(-1), "<=": ordered(-1, 0), ">": ordered(1), ">=": ordered(0, 1),
	"contains": textual(strings.Contains), "startsWith": textual(strings.HasPrefix), "endsWith": textual(strings.HasSuffix),
}

// onAny is true if the test holds for the values, or for any item of a list.
func (t test) onAny(a, b any) bool {
	if t(a, b) {
		return true
	}
	if list, ok := a.([]any); ok {
		return slices.ContainsFunc(list, func(item any) bool { return t(item, b) })
	}
	list, _ := b.([]any)
	return slices.ContainsFunc(list, func(item any) bool { return t(a, item) })
}
