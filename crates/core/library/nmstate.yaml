# Kubernetes NMState.
- group: nmstate.io
  kind: NodeNetworkConfigurationPolicy
  inProgress: isTrue('Progressing')
  failed: isTrue('Degraded')
  current: isTrue('Available')
