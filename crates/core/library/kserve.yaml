# KServe. Ready is also False while a predictor starts, so failure is read from the model's status.
- group: serving.kserve.io
  kind: InferenceService
  suspended: isTrue('Stopped')
  failed: status.modelStatus.transitionStatus in ['BlockedByFailedLoad', 'InvalidSpec']
  current: isTrue('Ready') && status.?modelStatus.?transitionStatus.orValue('') != 'InProgress'
- group: serving.kserve.io
  kinds: [ServingRuntime, ClusterServingRuntime, ClusterStorageContainer]
  current: "true"
