# OpenShift.
- group: apps.openshift.io
  kind: DeploymentConfig
  suspended: spec.paused
  failed: isFalse('Progressing')
  current: >-
    reason('Progressing') == 'NewReplicationControllerAvailable' &&
    status.availableReplicas >= (spec.?test.orValue(false) ? 0 : spec.replicas)
- group: operator.openshift.io
  kind: IngressController
  failed: isTrue('Degraded') || isFalse('Admitted')
  current: isTrue('Available') && !isTrue('Progressing')
- group: route.openshift.io
  kind: Route
  failed: status.ingress.exists(i, i.conditions.exists(c, c.type == 'Admitted' && c.status == 'False'))
  current: status.ingress.exists(i, i.conditions.exists(c, c.type == 'Admitted' && c.status == 'True'))
- group: ocs.openshift.io
  kind: StorageCluster
  failed: isTrue('Degraded')
  current: isTrue('Available') && !isTrue('Progressing')
