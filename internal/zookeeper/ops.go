// Package zookeeper reads ZooKeeper's client protocol, and knows which znodes
// are Kafka's. It does no I/O and reads no clock.
//
// A [Detector] tells ZooKeeper from other traffic. A [Conn] then cuts the
// connection into frames and pairs them, and [Parse] reads a pair.
package zookeeper

import (
	"maps"
	"slices"
	"strconv"
)

// DefaultPort is where servers listen for clients.
const DefaultPort = 2181

// Op is an operation. The values are the opcodes on the wire.
type Op int32

// The operations that are treated specially somewhere.
const (
	Create          Op = 1
	Delete          Op = 2
	Exists          Op = 3
	GetData         Op = 4
	SetData         Op = 5
	SetACL          Op = 7
	GetChildren     Op = 8
	Ping            Op = 11
	GetChildren2    Op = 12
	Check           Op = 13
	Multi           Op = 14
	Create2         Op = 15
	Reconfig        Op = 16
	CreateContainer Op = 19
	CreateTTL       Op = 21
	MultiRead       Op = 22
	Auth            Op = 100
	SetWatches      Op = 101
	SASL            Op = 102
	SetWatches2     Op = 105
	CloseSession    Op = -11
	// failedPart is the type of a part of a multi that did not succeed.
	failedPart Op = -1
)

// These have no opcode on the wire.
const (
	// Connect is the handshake.
	Connect Op = -1000 - iota
	// Notification is a watch that fires.
	Notification
	// Command is a four-letter word.
	Command
	// Missed is a reply whose request was not seen.
	Missed
)

// The xids that are not counted.
const (
	notificationXid = -1
	pingXid         = -2
	authXid         = -4
	setWatchesXid   = -8
)

// field is one entry of a layout.
type field struct {
	name string
	kind Kind
	// members are those of a Struct, and item the entry of a List.
	members []field
	item    *field
	// optional fields may be missing at the end of a frame.
	optional bool
}

type operation struct {
	name           string
	request, reply []field
}

func listOf(name string, item field) field { return field{name: name, kind: List, item: &item} }
func texts(name string) field              { return listOf(name, field{kind: Text}) }
func text(name string) field               { return field{name: name, kind: Text} }
func int32Field(name string) field         { return field{name: name, kind: Int32} }
func int64Field(name string) field         { return field{name: name, kind: Int64} }
func structOf(name string, members ...field) field {
	return field{name: name, kind: Struct, members: members}
}

var (
	path     = text("path")
	version  = int32Field("version")
	data     = field{name: "data", kind: Data}
	watch    = field{name: "watch", kind: Bool}
	token    = field{name: "token", kind: Secret}
	password = field{name: "password", kind: Secret}
	session  = field{name: "session_id", kind: SessionID}
	readOnly = field{name: "read_only", kind: Bool, optional: true}
	parts    = field{name: "parts", kind: partList}
	acl      = listOf("acl", structOf("", int32Field("perms"), text("scheme"), text("id")))
	stat     = structOf("stat", int64Field("czxid"), int64Field("mzxid"), int64Field("ctime"), int64Field("mtime"), version,
		int32Field("cversion"), int32Field("aversion"), field{name: "ephemeral_owner", kind: SessionID},
		int32Field("data_length"), int32Field("num_children"), int64Field("pzxid"))
	create  = []field{path, data, acl, int32Field("mode")}
	watches = []field{int64Field("relative_zxid"), texts("data_watches"), texts("exist_watches"), texts("child_watches")}
)

var operations = map[Op]operation{
	Create:          {"create", create, []field{path}},
	Delete:          {"delete", []field{path, version}, nil},
	Exists:          {"exists", []field{path, watch}, []field{stat}},
	GetData:         {"getData", []field{path, watch}, []field{data, stat}},
	SetData:         {"setData", []field{path, data, version}, []field{stat}},
	6:               {"getACL", []field{path}, []field{acl, stat}},
	SetACL:          {"setACL", []field{path, acl, version}, []field{stat}},
	GetChildren:     {"getChildren", []field{path, watch}, []field{texts("children")}},
	9:               {"sync", []field{path}, []field{path}},
	Ping:            {"ping", nil, nil},
	GetChildren2:    {"getChildren2", []field{path, watch}, []field{texts("children"), stat}},
	Check:           {"check", []field{path, version}, nil},
	Multi:           {"multi", []field{parts}, []field{parts}},
	Create2:         {"create2", create, []field{path, stat}},
	Reconfig:        {"reconfig", []field{text("joining"), text("leaving"), text("new_members"), int64Field("config_id")}, []field{text("config"), stat}},
	17:              {"checkWatches", []field{path, int32Field("watcher_type")}, nil},
	18:              {"removeWatches", []field{path, int32Field("watcher_type")}, nil},
	CreateContainer: {"createContainer", create, []field{path, stat}},
	CreateTTL:       {"createTTL", append(slices.Clip(create), int64Field("ttl_ms")), []field{path, stat}},
	MultiRead:       {"multiRead", []field{parts}, []field{parts}},
	Auth:            {"auth", []field{int32Field("auth_type"), text("scheme"), token}, nil},
	SetWatches:      {"setWatches", watches, nil},
	SASL:            {"sasl", []field{token}, []field{token}},
	103:             {"getEphemerals", []field{path}, []field{texts("ephemerals")}},
	104:             {"getAllChildrenNumber", []field{path}, []field{int32Field("total")}},
	SetWatches2:     {"setWatches2", append(slices.Clip(watches), texts("persistent_watches"), texts("recursive_watches")), nil},
	106:             {"addWatch", []field{path, int32Field("watch_mode")}, []field{{name: "result", kind: Int32, optional: true}}},
	107:             {"whoAmI", nil, []field{listOf("identities", structOf("", text("scheme"), text("user")))}},
	CloseSession:    {"closeSession", nil, nil},

	Connect: {
		"connect",
		[]field{int32Field("protocol_version"), int64Field("last_zxid_seen"), int32Field("timeout_ms"), session, password, readOnly},
		[]field{int32Field("protocol_version"), int32Field("timeout_ms"), session, password, readOnly},
	},
	Notification: {"notification", nil, []field{int32Field("event_type"), int32Field("keeper_state"), path}},
}

var failedPartLayout = []field{int32Field("error_code")}

// words are the four-letter words. The replies of those that are false name
// files and settings of the server, and are treated like a stranger's data.
var words = map[string]bool{
	"conf": false, "cons": true, "crst": true, "dirs": true, "dump": true, "envi": false, "gtmk": true, "hash": true, "isro": true,
	"mntr": true, "ruok": true, "srst": true, "srvr": true, "stat": true, "stmk": true, "wchc": true, "wchp": true, "wchs": true,
}

// String gives ZooKeeper's own name, or nothing for Missed.
func (op Op) String() string {
	if known, ok := operations[op]; ok {
		return known.name
	}
	if op == Missed {
		return ""
	}
	return "UNKNOWN(" + strconv.Itoa(int(op)) + ")"
}

// OpNames lists the names of the operations, and the four-letter words.
func OpNames() []string {
	names := slices.Collect(maps.Keys(words))
	for _, known := range operations {
		names = append(names, known.name)
	}
	slices.Sort(names)
	return names
}

var opsByName = func() map[string]Op {
	named := map[string]Op{}
	for op, known := range operations {
		named[known.name] = op
	}
	for word := range words {
		named[word] = Command
	}
	return named
}()

// OpNamed is the reverse of Exchange.Name. For any other name it gives Missed, which has no layout.
func OpNamed(name string) Op {
	if op, ok := opsByName[name]; ok {
		return op
	}
	return Missed
}

// IsCreate is true for the four operations that make a znode.
func (op Op) IsCreate() bool {
	return op == Create || op == Create2 || op == CreateContainer || op == CreateTTL
}

// IsWrite is true for what a server puts in its transaction log.
func (op Op) IsWrite() bool {
	return op.IsCreate() || op == Delete || op == SetData || op == SetACL || op == Multi || op == Reconfig || op == CloseSession
}

// opOnWire keeps a made-up opcode from being taken for one of our own.
func opOnWire(code int32) Op {
	if op := Op(code); op > Connect || op < Missed {
		return op
	}
	return 0
}
