# SpinKube, whose apps mirror their Deployment's conditions.
- group: core.spinkube.dev
  kind: SpinApp
  failed: isFalse('Progressing')
  current: >-
    isTrue('Available') && reason('Progressing') == 'NewReplicaSetAvailable' &&
    status.readyReplicas >= spec.?replicas.orValue(0)
- group: core.spinkube.dev
  kind: SpinAppExecutor
  current: "true"
