package diagnose_test

import "kafkatap/decode/event"

// atZooKeeper makes an event one of a client's session with ZooKeeper.
func atZooKeeper(e *event.Event) {
	*e = event.Event{Time: e.Time, Kind: e.Kind, Origin: event.Origin{Conn: e.Conn, Client: e.Client}}
	e.ZooKeeper = event.ZooKeeper{Source: event.SourceZooKeeper, Server: "10.0.0.5:2181"}
}

func created(ms int) edit {
	return func(e *event.Event) {
		e.Op = "create"
		e.Xid = event.Some[int32](1)
		e.Outcome = event.OutcomeAnswered
		e.LatencyMillis = event.Some(float64(ms))
	}
}

func turnedAway(e *event.Event) {
	e.Op = "connect"
	e.Outcome = event.OutcomeUnanswered
}

func refusedClaim(e *event.Event) {
	e.Path = "/consumers/g/owners/t/0"
	e.Group = "g"
	e.Topic = "t"
	e.Partition = event.Some[int32](0)
	e.Error = "NodeExists"
}

var zooKeeperThresholds = []threshold{
	{"zookeeper_slow", 999, 1000, func(s *script, ms int) { s.send(event.ZooKeeperExchange, atZooKeeper, created(ms)) }},
	{"zookeeper_slow", 4, 5, repeat(func(s *script, _ int) {
		s.wait(1000)
		s.send(event.ZooKeeperExchange, atZooKeeper, created(200))
	})},
	{"zookeeper_contested_owner", 1499, 1500, func(s *script, ms int) {
		for range 3 {
			s.send(event.ZooKeeperExchange, atZooKeeper, created(1), refusedClaim)
			s.wait(ms)
		}
	}},
	{"zookeeper_unavailable", 2499, 2500, func(s *script, ms int) {
		for range 3 {
			s.send(event.ZooKeeperExchange, atZooKeeper, turnedAway)
			s.wait(ms)
		}
	}},
	// One server is down, and the others serve.
	{"zookeeper_unavailable", 1, 0, func(s *script, served int) {
		for range 5 {
			s.send(event.ZooKeeperExchange, atZooKeeper, turnedAway)
			s.wait(2000)
			for range served {
				s.send(event.ZooKeeperExchange, onConn(2), atZooKeeper, created(1))
			}
		}
	}},
	// The expiry of a tool that merely exited is at info.
	{"zookeeper_session_expired", int(event.Info), int(event.Warn), func(s *script, level int) {
		s.send(event.ZooKeeperSession, atZooKeeper, func(e *event.Event) {
			e.State = event.StateExpired
			e.Level = event.Level(level)
		})
	}},
	{"zookeeper_client", 0, 1, func(s *script, tools int) {
		s.send(event.ZooKeeperSession, atZooKeeper, func(e *event.Event) { e.Role = event.RoleBroker })
		for range tools {
			s.send(event.ZooKeeperSession, onConn(2), atZooKeeper, func(e *event.Event) { e.Role = event.RoleClient })
		}
	}},
}
