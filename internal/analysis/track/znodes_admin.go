package track

import (
	"maps"
	"slices"
	"strings"
	"time"

	"kafkatap/decode/event"
	"kafkatap/internal/bounded"
	"kafkatap/internal/kafka/redact"
	"kafkatap/internal/kafka/render"
	"kafkatap/internal/zookeeper"
)

const (
	// answerTime is how long after its write a broker may answer the client that asked for it.
	answerTime = 5 * time.Second
	// maxRequests bounds the admin events that wait for such an answer.
	maxRequests = 1 << 10
	// maxDeletions bounds the topics that are known to be on their way out.
	maxDeletions = 1 << 14
)

// adminWrite follows the znodes by which a tool asks the controller for something.
func (z *zooKeeper) adminWrite(x *exchange, t *tree, s *session, st *step) {
	switch {
	case st.Role == zookeeper.Config:
		z.configWritten(x, s, st)
	case !st.Op.IsCreate():
		// The controller rewrites a request as it works through it.
	case st.Role == zookeeper.Deletion:
		bounded.Put(&t.deleting, maxDeletions, st.Topic, true)
		z.reportRequest(x, s, event.ActionDeleteTopic, st.Topic, st.Topic, nil)
	default:
		z.movesWritten(x, s, st)
	}
}

func (z *zooKeeper) movesWritten(x *exchange, s *session, st *step) {
	action := event.ActionReassign
	if st.Role == zookeeper.PreferredLeaders {
		action = event.ActionElectLeader
	}
	moves, _ := zookeeper.ReadMoves(st.Data())
	var partitions []render.Member
	for i, move := range moves {
		if action == event.ActionReassign {
			partitions = append(partitions, render.Object("", render.Integer("partition", move.Partition), render.Integers("replicas", move.Replicas)))
		} else {
			partitions = append(partitions, render.Integer("", move.Partition))
		}
		if i+1 == len(moves) || moves[i+1].Topic != move.Topic {
			z.reportRequest(x, s, action, move.Topic, move.Topic, render.Members(render.Array("partitions", partitions...)))
			partitions = nil
		}
	}
}

// configWritten follows /config/TYPE/NAME, which holds all the settings and not only the changed ones.
func (z *zooKeeper) configWritten(x *exchange, s *session, st *step) {
	settings, ok := zookeeper.ReadConfig(st.Data())
	// A new topic's settings are written just before its assignment.
	if !ok || st.Topic != "" && st.Op.IsCreate() {
		return
	}
	entity, name, _ := strings.Cut(st.Name, "/")
	action := event.ActionAlterQuota
	resource := strings.NewReplacer("users/", "user=", "/clients/", ",client-id=", "clients/", "client-id=", "ips/", "ip=").Replace(st.Name)
	var configs []render.Member
	for _, key := range slices.Sorted(maps.Keys(settings)) {
		value := settings[key]
		if !zookeeper.IsHarmless(key, value) {
			value = redact.Placeholder
		}
		configs = append(configs, render.Object("", render.Text("name", key), render.Text("value", value)))
		if strings.HasPrefix(key, "SCRAM-") && entity == "users" {
			action = event.ActionAlterSCRAMUser
			resource = name
		}
	}
	switch entity {
	case "topics":
		action = event.ActionAlterConfig
		resource = name
	case "brokers", "client-metrics":
		action = event.ActionAlterConfig
		resource = strings.TrimSuffix(strings.Replace(entity, "brokers", "broker", 1)+" "+name, " <default>")
	}
	z.reportRequest(x, s, action, resource, st.Topic, render.Members(render.Array("configs", configs...)))
}

// mayActForClient is true if a session's write may come from a Kafka request that is in sight.
func (z *zooKeeper) mayActForClient(s *session) bool {
	return z.seesKafka && (s.role == event.RoleBroker || s.role == "" && !s.fromStart)
}

// reportRequest sends an admin event. A broker that writes for a client is only a
// go-between, so its event waits, and gives way to the one that names that client.
func (z *zooKeeper) reportRequest(x *exchange, s *session, action event.AdminAction, resource, topic string, arguments *render.View) {
	e := x.begin(event.Admin, event.Info)
	e.ActionName = action
	e.Resource = resource
	e.Topic = topic
	e.OK = event.Some(true)
	if arguments != nil {
		e.Arguments.View = arguments
	}
	if z.mayActForClient(s) && len(z.requests) < maxRequests {
		z.requests = append(z.requests, e.Clone())
		return
	}
	x.send()
}

// answered drops the waiting events that one from Kafka's own traffic stands for.
func (z *zooKeeper) answered(e *event.Event) {
	isUsers := func(action event.AdminAction) bool {
		return action == event.ActionAlterQuota || action == event.ActionAlterSCRAMUser
	}
	z.requests = slices.DeleteFunc(z.requests, func(waiting *event.Event) bool {
		// A user's znode holds both quotas and credentials, and is spelled in another way.
		return waiting.ActionName == e.ActionName && waiting.Resource == e.Resource || isUsers(waiting.ActionName) && isUsers(e.ActionName)
	})
}

func (z *zooKeeper) releaseRequests(now time.Time, all bool) {
	for len(z.requests) > 0 && (all || now.Sub(z.requests[0].Time) >= answerTime) {
		z.current.emitter.out.Event(z.requests[0])
		z.requests = z.requests[1:]
	}
}
