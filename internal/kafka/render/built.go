package render

// Member is a part of a body that is built by hand. In an array it has no name.
type Member struct{ node }

// Members returns the view of an object.
func Members(members ...Member) *View { return &View{built: new(Object("", members...).node)} }

// Text returns a string.
func Text(name, value string) Member { return Member{textNode(name, value)} }

// Integer returns a number.
func Integer[T int | int32](name string, value T) Member { return Member{integerNode(name, value)} }

// Integers returns an array of numbers.
func Integers(name string, values []int32) Member {
	var items []Member
	for _, value := range values {
		items = append(items, Integer("", value))
	}
	return Array(name, items...)
}

// Object returns an object.
func Object(name string, members ...Member) Member {
	return Member{listed(name, object, nodesOf(members)...)}
}

// Array returns an array of numbers, strings or objects.
func Array(name string, items ...Member) Member {
	return Member{listed(name, array, nodesOf(items)...)}
}

func nodesOf(members []Member) (nodes []node) {
	for _, m := range members {
		nodes = append(nodes, m.node)
	}
	return nodes
}
