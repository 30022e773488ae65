rule_files: [alerts.yaml]
tests:
  - name: impacts, short and long
    interval: 1m
    input_series:
      - series: kafkatap_impacts_total{instance="a", kind="write_stall", client_id="shop", topic="orders"}
        values: _x5 1x34
      - series: kafkatap_impacts_ongoing{instance="a", kind="read_stall", group="billing"}
        values: 0x19 1x10 0x10
    alert_rule_test:
      - {alertname: KafkaClientHurt, eval_time: 3m}
      - alertname: KafkaClientHurt
        eval_time: 6m
        exp_alerts:
          - exp_labels: {instance: a, kind: write_stall, client_id: shop, topic: orders, severity: critical}
            exp_annotations: {summary: "write_stall for shop: see http://a/"}
      - {alertname: KafkaClientHurt, eval_time: 15m}
      - alertname: KafkaClientHurt
        eval_time: 29m
        exp_alerts:
          - exp_labels: {instance: a, kind: read_stall, group: billing, severity: critical}
            exp_annotations: {summary: "read_stall for billing: see http://a/"}
      - {alertname: KafkaClientHurt, eval_time: 35m}

  - name: findings, short and long
    interval: 1m
    input_series:
      - series: kafkatap_findings_total{instance="a", kind="throttled", level="warn"}
        values: _x5 1x14 2x20
      - series: kafkatap_findings_total{instance="a", kind="leader_move", level="info"}
        values: 0+1x40
      - series: kafkatap_findings_ongoing{instance="a", kind="broker_down", level="error"}
        values: 0x29 1x10
    alert_rule_test:
      - {alertname: KafkaFinding, eval_time: 3m}
      - alertname: KafkaFinding
        eval_time: 6m
        exp_alerts: &throttled
          - exp_labels: {instance: a, kind: throttled, level: warn, severity: warning}
            exp_annotations: {summary: "a found throttled: see http://a/"}
      - {alertname: KafkaFinding, eval_time: 15m}
      - {alertname: KafkaFinding, eval_time: 22m, exp_alerts: *throttled}
      - alertname: KafkaFinding
        eval_time: 39m
        exp_alerts:
          - exp_labels: {instance: a, kind: broker_down, level: error, severity: critical}
            exp_annotations: {summary: "a found broker_down: see http://a/"}

  - name: only what lasts, and is not normal
    interval: 1m
    input_series:
      - series: kafkatap_errors_total{instance="a", api="Produce", error="NOT_ENOUGH_REPLICAS", level="warn"}
        values: 0+5x20
      - series: kafkatap_errors_total{instance="a", api="Produce", error="NOT_LEADER_OR_FOLLOWER", level="warn"}
        values: 0x10 50x10
      - series: kafkatap_errors_total{instance="a", api="Heartbeat", error="REBALANCE_IN_PROGRESS", level="debug"}
        values: 0+5x20
      - series: kafkatap_request_duration_seconds_bucket{instance="a", api="Produce", broker="1", le="1"}
        values: 0+90x20
      - series: kafkatap_request_duration_seconds_bucket{instance="a", api="Produce", broker="1", le="2.5"}
        values: 0+100x20
      - series: kafkatap_request_duration_seconds_bucket{instance="a", api="Produce", broker="1", le="+Inf"}
        values: 0+100x20
      - series: kafkatap_request_duration_seconds_bucket{instance="a", api="Fetch", broker="2", le="5"}
        values: 0+100x20
      - series: kafkatap_request_duration_seconds_bucket{instance="a", api="Fetch", broker="2", le="+Inf"}
        values: 0+100x20
      - series: kafkatap_connection_failures_total{instance="a", broker="1", reason="refused"}
        values: 0+3x20
      - series: kafkatap_dropped_total{instance="a", what="exchanges"}
        values: 0+9x20
      - series: kafkatap_dropped_total{instance="a", what="packets"}
        values: 4x20
    alert_rule_test:
      - {alertname: KafkaErrorsPersist, eval_time: 8m}
      - alertname: KafkaErrorsPersist
        eval_time: 15m
        exp_alerts:
          - exp_labels: {instance: a, api: Produce, error: NOT_ENOUGH_REPLICAS, severity: warning}
            exp_annotations: {summary: Produce keeps getting NOT_ENOUGH_REPLICAS at a}
      - alertname: KafkaProduceSlow
        eval_time: 15m
        exp_alerts:
          - exp_labels: {instance: a, broker: "1", severity: warning}
            exp_annotations: {summary: Over 1% of the writes from a to broker 1 take over a second}
      - alertname: KafkaBrokerUnreachable
        eval_time: 15m
        exp_alerts:
          - exp_labels: {instance: a, broker: "1", reason: refused, severity: warning}
            exp_annotations: {summary: a cannot reach broker 1 (refused)}
      - alertname: KafkatapDropping
        eval_time: 15m
        exp_alerts:
          - exp_labels: {instance: a, what: exchanges, severity: warning}
            exp_annotations: {summary: a is dropping exchanges; the traffic itself is unharmed}

  - name: a tap that is down, and a target that is no tap
    interval: 1m
    input_series:
      - series: kafkatap_connections{job="pods", instance="a"}
        values: 0x4 stale
      - series: up{job="pods", instance="a"}
        values: 1x4 0x20
      - series: up{job="pods", instance="b"}
        values: 0x25
    alert_rule_test:
      - {alertname: KafkatapDown, eval_time: 4m}
      - alertname: KafkatapDown
        eval_time: 20m
        exp_alerts:
          - exp_labels: {job: pods, instance: a, severity: critical}
            exp_annotations: {summary: "a does not answer; if it is a proxy, its clients may be cut off"}
