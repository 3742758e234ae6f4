# promtool test rules deploy/alerts.test.yaml
rule_files: [alerts.yaml]
tests:
- interval: 1m
  input_series:
  - {series: 'lockage_resource_health{namespace="shop",app="web",kind="Deployment",name="api",health="Degraded",reason="A"}', values: 1x2 stale}
  - {series: 'lockage_resource_health{namespace="shop",app="web",kind="Deployment",name="api",health="Degraded",reason="B"}', values: _x3 1x70}
  - {series: 'lockage_app_condition{namespace="shop",app="web",type="Stalled"}', values: 1x70}
  - {series: 'lockage_app_condition{namespace="shop",app="paused",type="Stalled"}', values: 1x70}
  - {series: 'lockage_app_condition{namespace="shop",app="paused",type="Suspended"}', values: 1x70}
  - {series: 'lockage_app_condition{namespace="shop",app="slow",type="Reconciling"}', values: 1x70}
  - {series: 'lockage_app_condition{namespace="shop",app="gated",type="Reconciling"}', values: 1x70}
  - {series: 'lockage_app_delivery{namespace="shop",app="gated",state="AwaitingApproval"}', values: 1x70}
  - {series: 'lockage_app_drifted_resources{namespace="shop",app="web"}', values: 2x70}
  - {series: 'lockage_rollouts_total{result="Failed"}', values: 0x5 1x60}
  - {series: 'lockage_leader{instance="a"}', values: 1x10 0x60}
  - {series: 'lockage_leader{instance="b"}', values: 0x70}
  - {series: 'lockage_watches{kind="Secret",state="down"}', values: 1x70}
  - {series: 'lockage_queue_depth{queue="deliver"}', values: 80x70}
  promql_expr_test:
  - expr: count by (alertname) (ALERTS{alertstate="firing"})
    eval_time: 4m
    exp_samples: []
  - expr: count by (alertname) (ALERTS{alertstate="firing"})
    eval_time: 7m
    exp_samples:
    - {labels: '{alertname="LockageResourceUnhealthy"}', value: 1}
    - {labels: '{alertname="LockageRolloutFailed"}', value: 1}
  - expr: count by (alertname, app) (ALERTS{alertstate="firing"})
    eval_time: 65m
    exp_samples:
    - {labels: '{alertname="LockageResourceUnhealthy",app="web"}', value: 1}
    - {labels: '{alertname="LockageAppStalled",app="web"}', value: 1}
    - {labels: '{alertname="LockageAppNotReady",app="slow"}', value: 1}
    - {labels: '{alertname="LockageAppDrifted",app="web"}', value: 1}
    - {labels: '{alertname="LockageNoLeader"}', value: 1}
    - {labels: '{alertname="LockageWatchDown"}', value: 1}
    - {labels: '{alertname="LockageQueueBacklog"}', value: 1}
