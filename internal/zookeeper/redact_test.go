package zookeeper

import (
	"bytes"
	"strings"
	"testing"
)

func (v Value) allText() string {
	text := v.Text()
	for _, item := range v.Items {
		text += " " + item.allText()
	}
	return text
}

func TestSecretsAreHidden(t *testing.T) {
	const scram = `{"version":1,"config":{"SCRAM-SHA-256":"salt=SECRET", "producer_byte_rate" : "1024"}}`
	set := func(path, data string) []byte { return frame(1, SetData, path, data, -1) }
	end := encode(-1, true, -1)
	for name, c := range map[string]struct {
		op             Op
		request, reply []byte
		// kept must still show. isData is true for what showData uncovers.
		kept   string
		isData bool
	}{
		"a session's password": {op: Connect, request: frame(0, int64(0), 1, int64(9), "SECRET-SECRET-16"), reply: frame(0, 1, int64(9), "SECRET-SECRET-16")},
		"auth":                 {op: Auth, request: frame(authXid, Auth, 0, "digest", "SECRET:SECRET"), kept: "digest"},
		"SASL":                 {op: SASL, request: frame(1, SASL, "SECRET"), reply: frame(1, int64(0), 0, "SECRET")},
		"ACLs":                 {op: SetACL, request: frame(1, SetACL, "/a", 3, 31, "digest", "u:SECRET", 31, "auth", "u:SECRET", 1, "sasl", "bob", -1), kept: "bob"},
		"credentials":          {op: SetData, request: set("/kafka/config/users/alice", scram), kept: `"1024"`},
		"a read of them":       {op: GetData, request: getData(1, "/config/users/alice"), reply: dataReply(1, scram), kept: "SCRAM-SHA-256"},
		"a multi":              {op: Multi, request: frame(1, Multi, SetData, false, -1, "/config/brokers/1", scram, -1, end)},
		"a multiRead": {
			op: MultiRead, request: frame(1, MultiRead, GetData, false, -1, "/config/users/a", false, end),
			reply: frame(1, int64(0), 0, GetData, false, 0, scram, aStat, end),
		},
		"a config of another form":    {op: SetData, request: set("/config/topics/t", `{"version":1,"config":{},"x":"SECRET"}`)},
		"an escaped config":           {op: SetData, request: set("/config/topics/t", `{"config":{"a":"\"SECRET\\","retention.ms":"5"},"version":1}`), kept: `"5"`},
		"a delegation token":          {op: SetData, request: set("/delegation_token/tokens/id", "SECRET")},
		"a reply without its request": {op: Missed, reply: dataReply(1, "SECRET")},
		"a malformed body":            {op: SetData, request: frame(1, SetData, "/controller_epoch", 900, []byte("SECRET"))},
		"an unknown opcode":           {op: 55, request: frame(1, 55, "SECRET")},
		"another's znode":             {op: SetData, request: set("/app", "SECRET"), isData: true},
		"another's /controller":       {op: SetData, request: set("/app/controller", `{"version":1,"password":"SECRET"}`), isData: true},
		"Kafka's /controller":         {op: SetData, request: set("/k/controller", `{"version":1,"brokerid":2}`), kept: "brokerid"},
	} {
		for _, showData := range []bool{false, true} {
			message := func(frame []byte) Message { return Message{Raw: bytes.Clone(frame[min(len(frame), prefixSize):])} }
			request := message(c.request)
			reply := message(c.reply)
			before := Parse(c.op, request, reply)
			shownRequest, shownReply := before.Redacted(showData)
			views := shownRequest.allText() + shownReply.allText()
			Blank(c.op, request, reply, showData)
			for _, shown := range []string{views, string(request.Raw) + string(reply.Raw)} {
				if strings.Contains(shown, "SECRET") != (c.isData && showData) || !strings.Contains(shown, c.kept) {
					t.Errorf("%s, with showData %v: %q", name, showData, shown)
				}
			}
			if after := Parse(c.op, request, reply); before.requestRead && !after.requestRead || before.replyRead && !after.replyRead {
				t.Errorf("%s cannot be read once it is blanked", name)
			}
		}
	}
}

func TestLocate(t *testing.T) {
	for path, want := range map[string]Node{
		"/brokers/ids/12":                          {Role: Registration, Number: 12},
		"/a/b/brokers/topics/t/partitions/3/state": {Role: PartitionState, Chroot: "/a/b", Topic: "t", Number: 3},
		"/kafka/brokers/topics/controller":         {Role: Assignment, Chroot: "/kafka", Topic: "controller", Number: -1},
		"/config/config/users/u/clients/c":         {Role: Config, Chroot: "/config", Name: "users/u/clients/c", Number: -1},
		"/consumers/g/offsets/t/0":                 {Role: Offset, Group: "g", Topic: "t"},
		"/brokers/ids/one":                         {Number: -1},
		"/hbase/master":                            {Number: -1},
	} {
		if got := Locate(path); got != want {
			t.Errorf("%s: got %+v, want %+v", path, got, want)
		}
	}
}
