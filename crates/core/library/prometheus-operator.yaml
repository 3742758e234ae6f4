# The Prometheus operator. Available is False, with NoPodReady, during every first start.
- group: monitoring.coreos.com
  kinds: [Prometheus, PrometheusAgent, Alertmanager, ThanosRuler]
  suspended: spec.paused
  failed: isFalse('Reconciled')
  current: isTrue('Available') && isTrue('Reconciled')
- group: monitoring.coreos.com
  kinds: [ServiceMonitor, PodMonitor, Probe, PrometheusRule, ScrapeConfig, AlertmanagerConfig]
  failed: status.bindings.exists(b, b.conditions.exists(c, c.type == 'Accepted' && c.status == 'False'))
  current: "true"
