# Prometheus alert rules. Test them with: promtool test rules alerts_test.yaml
groups:
  - name: kafkatap
    rules:
      # An impact or a finding may be over between two scrapes. Its counter then
      # appears at 1, which increase() does not see: hence the last clause.
      - alert: KafkaClientHurt
        expr: |
          kafkatap_impacts_ongoing > 0
          or increase(kafkatap_impacts_total[5m]) > 0
          or kafkatap_impacts_total unless last_over_time(kafkatap_impacts_total[1h] offset 5m)
        labels:
          severity: critical
        annotations:
          summary: '{{ $labels.kind }} for {{ or $labels.client_id $labels.group "a client" }}: see http://{{ $labels.instance }}/'

      - alert: KafkaFinding
        expr: |
          kafkatap_findings_ongoing{level=~"warn|error"} > 0
          or increase(kafkatap_findings_total{level=~"warn|error"}[5m]) > 0
          or kafkatap_findings_total{level=~"warn|error"} unless last_over_time(kafkatap_findings_total[1h] offset 5m)
        labels:
          severity: '{{ if eq $labels.level "error" }}critical{{ else }}warning{{ end }}'
        annotations:
          summary: "{{ $labels.instance }} found {{ $labels.kind }}: see http://{{ $labels.instance }}/"

      - alert: KafkaErrorsPersist
        expr: sum by (job, instance, api, error) (rate(kafkatap_errors_total{level="warn"}[2m])) > 0
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.api }} keeps getting {{ $labels.error }} at {{ $labels.instance }}"

      - alert: KafkaProduceSlow
        expr: |
          histogram_quantile(0.99, sum by (job, instance, broker, le) (rate(kafkatap_request_duration_seconds_bucket{api="Produce"}[5m]))) > 1
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: "Over 1% of the writes from {{ $labels.instance }} to broker {{ $labels.broker }} take over a second"

      - alert: KafkaBrokerUnreachable
        expr: rate(kafkatap_connection_failures_total[2m]) > 0
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.instance }} cannot reach broker {{ $labels.broker }} ({{ $labels.reason }})"

      - alert: KafkatapDropping
        expr: rate(kafkatap_dropped_total[2m]) > 0
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.instance }} is dropping {{ $labels.what }}; the traffic itself is unharmed"

      - alert: KafkatapDown
        expr: up == 0 and on (job, instance) last_over_time(kafkatap_connections[1d])
        for: 2m
        labels:
          severity: critical
        annotations:
          summary: "{{ $labels.instance }} does not answer; if it is a proxy, its clients may be cut off"
