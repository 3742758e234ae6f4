# The Spark operator. A streaming application never ends, so running with an executor is healthy.
- group: sparkoperator.k8s.io
  kind: SparkApplication
  failed: status.applicationState.state in ['FAILED', 'SUBMISSION_FAILED']
  current: >-
    status.applicationState.state == 'COMPLETED' ||
    (status.applicationState.state == 'RUNNING' && status.executorState.exists(e, status.executorState[e] == 'RUNNING'))
