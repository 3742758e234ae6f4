# Cluster API. Its v1beta1 kinds have Ready, with a severity; some v1beta2 kinds have Available instead.
- group: cluster.x-k8s.io
  kinds: [Cluster, Machine, MachinePool]
  suspended: spec.paused || 'cluster.x-k8s.io/paused' in metadata.annotations
  failed: >-
    status.phase == 'Failed' || has(status.failureMessage) ||
    status.conditions.exists(c, c.type == 'Ready' && c.status == 'False' && c.severity == 'Error')
  current: status.phase in ['Provisioned', 'Running'] && (isTrue('Ready') || isTrue('Available'))
- group: cluster.x-k8s.io
  kind: MachineDeployment
  suspended: spec.paused || 'cluster.x-k8s.io/paused' in metadata.annotations
  inProgress: status.updatedReplicas < spec.replicas || isTrue('RollingOut')
  failed: status.phase == 'Failed'
  current: status.phase == 'Running'
# Machines that are still being made are not healthy either, so a shortfall fails only once remediation stops.
- group: cluster.x-k8s.io
  kind: MachineHealthCheck
  failed: isFalse('RemediationAllowed')
  current: status.?currentHealthy.orValue(0) == status.?expectedMachines.orValue(0)
- group: addons.cluster.x-k8s.io
  kind: ClusterResourceSet
  failed: isFalse('ResourcesApplied')
  current: isTrue('ResourcesApplied') || (has(status.observedGeneration) && !has(status.conditions))
- group: controlplane.cluster.x-k8s.io
  kind: AWSManagedControlPlane
  failed: >-
    has(status.failureMessage) ||
    status.conditions.exists(c, c.type == 'Ready' && c.status == 'False' && c.severity == 'Error')
  current: status.ready && isTrue('Ready') && !isTrue('EKSControlPlaneUpdating')
- group: "*.cluster.x-k8s.io"
  kinds: [KubeadmConfigTemplate, KubeadmControlPlaneTemplate, AWSMachineTemplate, AzureMachineTemplate,
          DockerMachineTemplate, GCPMachineTemplate, VSphereMachineTemplate]
  current: "true"
