# One function a recording, sourced by `record`. Each says which cluster it needs, prepares it, and calls `tap`.

scene_healthy() { usual && java_scene create payments && tap java_scene steady payments 10; }
scene_leader-move() { usual && java_scene create orders && tap java_scene leader-move orders 0; }
scene_rebalance() { usual && java_scene create jobs && tap java_scene rebalance jobs; }
scene_new-groups() { usual && java_scene create clicks && tap java_scene new-groups clicks; }
scene_transactions() { usual && java_scene create ledger && tap java_scene transactions ledger; }
scene_admin() { usual && tap java_scene admin inventory; }
scene_api-versions() { usual && tap in_clients "$LAB" tool BrokerApiVersionsCommand --bootstrap-server 10.20.0.11:9092; }
scene_mismatch() { usual && java_scene create signups && tap java_scene mismatch signups; }
scene_rejected() { usual && java_scene create uploads && tap java_scene rejected uploads; }
scene_misuse() { usual && java_scene create metrics && tap java_scene misuse metrics; }

scene_sasl() {
  cluster 3 "listener.name.sasl.sasl.enabled.mechanisms=PLAIN,SCRAM-SHA-256"
  java_scene admin accounts >/dev/null # makes the topic, and the user carol
  java_scene deny accounts
  tap java_scene sasl accounts
}

scene_broker-crash() {
  usual && java_scene create shipments
  tap while_running crash_broker_1 java_scene steady shipments 35
}
crash_broker_1() {
  sleep 6 && lab stop "$CLUSTER" 1 KILL && say "killed broker 1"
  sleep 15 && lab start "$CLUSTER" 1 && say "broker 1 is up"
}

# A stateful firewall forgets a connection after 60 s of silence. In front of broker 1 it resets what it does not know; elsewhere it drops it.
scene_idle-drop() {
  usual && incident place invoices 1,2,3 2,3,1 3,1,2
  firewall <<RULES
chain in {
  type filter hook input priority 0
  iifname eth0 meta l4proto tcp ct state invalid ip daddr 10.20.0.11 reject with tcp reset
  iifname eth0 meta l4proto tcp ct state invalid drop
}
RULES
  in_brokers sysctl -q net.netfilter.nf_conntrack_tcp_timeout_established=60 net.netfilter.nf_conntrack_tcp_loose=0
  tap incident idle-drop invoices
  no_firewall
}

scene_slow-broker() {
  usual && incident place searches 1,2,3 2,3,1 3,1,2
  java_scene steady searches 8 >/dev/null # a cold JVM is slow too
  tap while_running pause_broker_2 incident slow-broker searches
}
pause_broker_2() {
  local pid
  pid=$(cat "$CLUSTER/2/pid")
  sleep 10 && say "broker 2 now pauses for 0.9 s of each second"
  for _ in $(seq 42); do kill -STOP "$pid" && sleep 0.9 && kill -CONT "$pid" && sleep 0.1; done
  say "broker 2 runs freely"
}

# The brokers share one network stack, so the firewall tells broker 3's sockets by their group id.
scene_under-replicated() {
  usual && lab stop "$CLUSTER" 3
  in_brokers setpriv --regid 4243 --clear-groups setsid "$LAB" start "$CLUSTER" 3
  incident place receipts 1,2,3 2,1,3 1,3,2
  tap while_running cut_off_follower_3 incident under-replicated receipts
  stop_cluster
}
cut_off_follower_3() {
  sleep 8
  firewall <<RULES
chain out {
  type filter hook output priority 0
  meta skgid 4243 tcp dport 9091 reject with tcp reset
}
RULES
  say "broker 3 cannot reach the other brokers' replication ports"
  sleep 75 && no_firewall && say "broker 3 can replicate again"
}

scene_growing-lag() { usual && incident place emails 1,2,3 2,3,1 3,1,2 && tap incident growing-lag emails; }
scene_metadata-storm() { usual && incident place prices 1,2,3 2,3,1 3,1,2 && tap incident metadata-storm prices; }
scene_journeys() { cluster 2 "" && incident place orders 1,2 2,1 && tap run_class Journeys orders; }

advertising() { cluster "$1" "advertised.listeners=PLAINTEXT://$2,INTERNAL://10.20.0.1{N}:9091"; }

scene_misrouted() {
  advertising 2 10.20.0.11:9092 && incident place trades 1,2 2,1 1,2
  tap incident hopeful trades 5
}

scene_advertised-dns() {
  advertising 1 kafka:9092 && incident place carts 1 1 1
  in_brokers ip addr replace 10.20.0.53/24 dev eth0
  ip netns exec "$NAME-brokers" python3 "$HERE/nxdomain.py" 10.20.0.53 &
  HELPER=$!
  printf 'nameserver 10.20.0.53\nsearch shop.internal\n' >"$WORK/resolv.conf"
  tap incident hopeful carts 15
  kill "$HELPER" && HELPER=
  : >"$WORK/resolv.conf"
}

scene_advertised-localhost() {
  advertising 1 localhost:9092 && incident place reviews 1 1 1
  DEVICE=any tap incident hopeful reviews 5
}
