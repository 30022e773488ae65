package render

import (
	"encoding/base64"
	"unicode/utf8"

	"kafkatap/internal/zookeeper"
)

// ZooKeeper returns the view of a ZooKeeper body, from which secrets are already gone.
func ZooKeeper(body zookeeper.Value) *View { return &View{built: new(zooKeeperNode(body))} }

func zooKeeperNode(v zookeeper.Value) node {
	n := zooKeeperContent(v)
	n.raw = v.Raw
	return n
}

func zooKeeperContent(v zookeeper.Value) node {
	switch {
	case v.Null:
		return node{name: v.Name}
	case v.Kind == zookeeper.Bool:
		return node{name: v.Name, kind: boolean, integer: v.Int}
	case v.Kind == zookeeper.SessionID:
		return textNode(v.Name, zookeeper.FormatSession(v.Int))
	case v.Kind == zookeeper.Int32:
		return node{name: v.Name, kind: integer, integer: v.Int, note: v.Meaning()}
	case v.Kind == zookeeper.Int64:
		return node{name: v.Name, kind: integer, integer: v.Int, note: explain(v.Name, v.Int)}
	case v.Kind == zookeeper.Data && !utf8.Valid(v.Bytes):
		return textNode(v.Name+"_base64", base64.StdEncoding.EncodeToString(v.Bytes))
	case v.Kind == zookeeper.Text, v.Kind == zookeeper.Data, v.Kind == zookeeper.Secret:
		return textNode(v.Name, v.Text())
	}
	n := node{name: v.Name, kind: object, children: func(yield func(node) bool) {
		for _, item := range v.Items {
			if !yield(zooKeeperNode(item)) {
				return
			}
		}
	}}
	if v.Kind == zookeeper.List {
		n.kind = array
	}
	return n
}
