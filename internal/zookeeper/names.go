package zookeeper

import (
	"maps"
	"slices"
	"strconv"
	"strings"
)

// Code is the error of a reply. Zero is success.
type Code int32

// The errors that are treated specially somewhere.
const (
	runtimeInconsistency Code = -2
	NoNode               Code = -101
	badVersion           Code = -103
	NodeExists           Code = -110
	notEmpty             Code = -111
	SessionExpired       Code = -112
	noWatcher            Code = -121
)

var errorNames = map[Code]string{
	-1: "SystemError", -2: "RuntimeInconsistency", -3: "DataInconsistency", -4: "ConnectionLoss", -5: "MarshallingError",
	-6: "Unimplemented", -7: "OperationTimeout", -8: "BadArguments", -12: "UnknownSession", -13: "NewConfigNoQuorum",
	-14: "ReconfigInProgress", -100: "APIError", -101: "NoNode", -102: "NoAuth", -103: "BadVersion",
	-108: "NoChildrenForEphemerals", -110: "NodeExists", -111: "NotEmpty", -112: "SessionExpired", -113: "InvalidCallback",
	-114: "InvalidACL", -115: "AuthFailed", -118: "SessionMoved", -119: "NotReadOnly", -120: "EphemeralOnLocalSession",
	-121: "NoWatcher", -122: "RequestTimeout", -123: "ReconfigDisabled", -124: "SessionClosedRequireAuth",
	-125: "QuotaExceeded", -127: "Throttled",
}

// String gives ZooKeeper's own name, or nothing for success.
func (c Code) String() string {
	if name, ok := errorNames[c]; ok || c == 0 {
		return name
	}
	return "UNKNOWN(" + strconv.Itoa(int(c)) + ")"
}

func (c Code) isKnown() bool { return c == 0 || errorNames[c] != "" }

// IsRoutine is true for the errors by which clients probe, lock and retry.
func (c Code) IsRoutine() bool {
	return c == NoNode || c == NodeExists || c == badVersion || c == notEmpty || c == noWatcher
}

// ErrorNames lists the names of the errors.
func ErrorNames() []string { return slices.Sorted(maps.Values(errorNames)) }

// The things that make a watch fire.
const (
	NodeDeleted         = "NodeDeleted"
	NodeChildrenChanged = "NodeChildrenChanged"
)

// meanings names the values of the integer fields that are choices.
var meanings = map[string]map[int64]string{
	"mode": {
		0: "persistent", 1: "ephemeral", 2: "persistent sequential", 3: "ephemeral sequential",
		4: "container", 5: "persistent with TTL", 6: "persistent sequential with TTL",
	},
	"event_type":   {-1: "None", 1: "NodeCreated", 2: NodeDeleted, 3: "NodeDataChanged", 4: NodeChildrenChanged},
	"keeper_state": {3: "SyncConnected"},
	"watcher_type": {1: "children", 2: "data", 3: "any", 4: "persistent", 5: "persistent recursive"},
	"watch_mode":   {0: "persistent", 1: "persistent recursive"},
}

// Meaning says what an integer stands for, if anything.
func (v Value) Meaning() string {
	switch v.Name {
	case "error_code":
		return Code(v.Int).String()
	case "perms":
		var granted []string
		for bit, name := range []string{"read", "write", "create", "delete", "admin"} {
			if v.Int&(1<<bit) != 0 {
				granted = append(granted, name)
			}
		}
		return strings.Join(granted, " ")
	}
	return meanings[v.Name][v.Int]
}

// FormatSession spells a session's id as ZooKeeper's logs do.
func FormatSession(id int64) string { return "0x" + strconv.FormatUint(uint64(id), 16) }
