# Prometheus alert rules for the controller. Scrape it with `honor_labels: true`, so that `namespace` is the App's.
groups:
- name: lockage
  rules:
  - alert: LockageResourceUnhealthy
    expr: max without (reason, health) (lockage_resource_health{health=~"Degraded|Missing"}) == 1
    for: 5m
    labels: {severity: warning}
    annotations:
      summary: "{{ $labels.kind }} {{ $labels.name }} of {{ $labels.namespace }}/{{ $labels.app }} is Degraded or Missing"
  - alert: LockageAppStalled
    expr: lockage_app_condition{type="Stalled"} == 1 unless ignoring (type) lockage_app_condition{type="Suspended"} == 1
    for: 15m
    labels: {severity: warning}
    annotations:
      summary: "{{ $labels.namespace }}/{{ $labels.app }} cannot get on without help"
  - alert: LockageAppNotReady
    expr: lockage_app_condition{type="Reconciling"} == 1 unless ignoring (type, state) lockage_app_delivery{state="AwaitingApproval"}
    for: 1h
    labels: {severity: warning}
    annotations:
      summary: "{{ $labels.namespace }}/{{ $labels.app }} has been reconciling for an hour"
  - alert: LockageAppDrifted
    expr: lockage_app_drifted_resources > 0
    for: 15m
    labels: {severity: info}
    annotations:
      summary: "{{ $labels.namespace }}/{{ $labels.app }} differs from its active revision"
  - alert: LockageRolloutFailed
    expr: increase(lockage_rollouts_total{result=~"Failed|RolledBack"}[15m]) > 0
    labels: {severity: info}
    annotations:
      summary: "A rollout ended as {{ $labels.result }}"
  - alert: LockageNoLeader
    expr: max by (shard) (lockage_leader) == 0 or absent(lockage_leader)
    for: 5m
    labels: {severity: critical}
    annotations:
      summary: No replica of the controller leads, so nothing is delivered or watched
  - alert: LockageWatchDown
    expr: lockage_watches{state="down"} > 0
    for: 15m
    labels: {severity: warning}
    annotations:
      summary: "The watch on {{ $labels.kind }} is down"
  - alert: LockageQueueBacklog
    expr: lockage_queue_depth > 50
    for: 15m
    labels: {severity: warning}
    annotations:
      summary: "Apps wait to {{ $labels.queue }}; raise --workers, lengthen intervals or add a shard"
