# OpenKruise, with its Rollouts and Game projects. A partition leaves that many Pods on the old template.
- group: apps.kruise.io
  kind: AdvancedCronJob
  suspended: spec.paused
  current: "true"
- group: apps.kruise.io
  kind: BroadcastJob
  suspended: spec.paused
  held: status.phase == 'paused'
  failed: status.phase == 'failed' || (status.phase == 'completed' && status.failed > 0)
  current: status.phase == 'completed'
- group: apps.kruise.io
  kind: CloneSet
  suspended: spec.updateStrategy.paused
  failed: isTrue('FailedScale') || isTrue('FailedUpdate')
  current: >-
    status.replicas == spec.replicas && status.availableReplicas == spec.replicas &&
    status.updatedReplicas >= status.?expectedUpdatedReplicas.orValue(spec.replicas)
- group: apps.kruise.io
  kind: StatefulSet
  suspended: spec.updateStrategy.rollingUpdate.paused
  failed: isTrue('FailedCreatePod') || isTrue('FailedUpdatePod')
  current: >-
    status.replicas == spec.replicas && (status.?updatedAvailableReplicas.orValue(0) == spec.replicas ||
      (status.availableReplicas == spec.replicas && (spec.updateStrategy.type == 'OnDelete' ||
        status.updatedReplicas >= spec.replicas - spec.updateStrategy.rollingUpdate.partition)))
- group: apps.kruise.io
  kind: DaemonSet
  suspended: >-
    spec.updateStrategy.rollingUpdate.paused || (type(spec.updateStrategy.rollingUpdate.partition) == int &&
      status.updatedNumberScheduled < status.desiredNumberScheduled &&
      status.updatedNumberScheduled >= status.desiredNumberScheduled - spec.updateStrategy.rollingUpdate.partition &&
      status.numberAvailable == status.desiredNumberScheduled)
  current: >-
    status.?numberAvailable.orValue(0) == status.desiredNumberScheduled &&
    (status.?updatedNumberScheduled.orValue(0) == status.desiredNumberScheduled || spec.updateStrategy.type == 'OnDelete')
- group: rollouts.kruise.io
  kind: Rollout
  suspended: spec.disabled || spec.strategy.paused
  held: status.phase == 'Progressing' && status.canaryStatus.currentStepState == 'StepPaused'
  failed: isFalse('Succeeded') && status.phase != 'Progressing'
  current: status.phase == 'Healthy'
- group: game.kruise.io
  kind: GameServer
  failed: >-
    status.currentState == 'Crash' ||
    (status.currentState == 'Ready' && status.podStatus.conditions.exists(c, c.type.endsWith('Ready') && c.status == 'False'))
  current: status.currentState == 'Ready'
