# OpenFaaS.
- group: openfaas.com
  kind: Function
  failed: isTrue('Stalled')
  current: isTrue('Ready') && !isTrue('Reconciling')
