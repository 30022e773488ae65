package track

import (
	"strings"

	"kafkatap/decode/event"
	"kafkatap/internal/kafka/schema"
	"kafkatap/internal/kafka/wire"
)

// followDescribedGroups reads the four APIs that describe groups to an admin client.
func followDescribedGroups(x *exchange) {
	for described := range x.response.Get("groups").All() {
		state := described.First("state", "group_state").Text()
		if described.Get("error_code").Int() != 0 || state == "Dead" {
			continue
		}
		// A snapshot of its own: the description may be older than a round under way.
		g := &group{name: described.First("group", "group_id").Text(), groupType: groupTypes[x.key()], members: map[string]*member{}}
		g.protocol = string(g.groupType)
		if epoch := described.First("epoch", "group_epoch"); epoch.Exists() {
			g.generation = event.Some(int32(epoch.Int()))
		} else {
			g.protocolType = described.Get("protocol_type").Text()
			g.protocol = described.Get("protocol").Text()
		}
		for m := range described.Get("members").All() {
			g.members[m.Get("member_id").Text()] = &member{Member: x.describedMember(m)}
		}
		e := x.beginGroup(event.GroupState, event.Debug, g)
		e.State = event.State(state)
		e.Complete = state == "Stable"
		x.send()
	}
}

func (x *exchange) describedMember(m schema.Value) event.Member {
	described := event.Member{MemberID: m.Get("member_id").Text(), ClientID: m.Get("client_id").Text(), InstanceID: m.Get("instance_id").Text()}
	described.Host = strings.TrimPrefix(m.Get("client_host").Text(), "/")
	if raw := m.Get("member_assignment"); raw.Exists() {
		described.Subscription = x.texts(wire.Subscription(m.Get("protocol_metadata").Bytes()).Get("topics"))
		described.Assignment = x.classicAssignment(raw.Bytes())
	} else {
		described.Subscription = x.texts(m.First("subscribed_topics", "subscribed_topic_names"))
		described.Assignment = x.assignment(m.Get("assignment").First("topic_partitions", "active_tasks"))
	}
	return described
}
