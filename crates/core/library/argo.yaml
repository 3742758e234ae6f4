# Argo CD, Rollouts, Workflows and Events.
- group: argoproj.io
  kinds: [AppProject, AnalysisTemplate, ClusterAnalysisTemplate, WorkflowTemplate, ClusterWorkflowTemplate]
  current: "true"
- group: argoproj.io
  kind: Application
  inProgress: status.operationState.phase == 'Running'
  failed: status.health.status == 'Degraded' || status.conditions.exists(c, c.type.endsWith('Error'))
  current: status.health.status == 'Healthy' && status.sync.status == 'Synced'
- group: argoproj.io
  kind: ApplicationSet
  failed: isTrue('ErrorOccurred')
  current: isTrue('ResourcesUpToDate') && !isTrue('RolloutProgressing')
- group: argoproj.io
  kinds: [AnalysisRun, Experiment]
  held: status.phase == 'Inconclusive'
  failed: status.phase in ['Failed', 'Error']
  current: status.phase == 'Successful'
# Releases before 1.0 have no phase, and are read from their counts.
- group: argoproj.io
  kind: Rollout
  suspended: spec.paused
  held: size(status.pauseConditions) > 0
  failed: >-
    status.phase == 'Degraded' || status.abort || isTrue('InvalidSpec') ||
    reason('Progressing') in ['RolloutAborted', 'ProgressDeadlineExceeded']
  current: >-
    has(status.phase) ? status.phase == 'Healthy' :
    isTrue('Available') && ['replicas', 'updatedReplicas', 'availableReplicas'].all(count,
      status[?count].orValue(0) == spec.?replicas.orValue(1))
- group: argoproj.io
  kind: Workflow
  suspended: spec.suspend
  failed: status.phase in ['Failed', 'Error']
  current: status.phase == 'Succeeded'
# It has no status until it is first due.
- group: argoproj.io
  kind: CronWorkflow
  suspended: spec.suspend
  failed: isTrue('SpecError') || isTrue('SubmissionError')
  current: "true"
- group: argoproj.io
  kinds: [EventBus, EventSource, Sensor]
  failed: status.conditions.exists(c, c.status == 'False')
  current: isTrue('Deployed')
