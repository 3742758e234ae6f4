# Crossplane and its providers. Ready describes the outside resource, and Synced the last attempt to change it.
- group: "*.crossplane.io"
  kinds: [Composition, CompositionRevision, ControllerConfig, DeploymentRuntimeConfig, EnvironmentConfig, ImageConfig,
          ProviderConfig, ClusterProviderConfig, ProviderConfigUsage, StoreConfig]
  current: "true"
- group: apiextensions.crossplane.io
  kind: CompositeResourceDefinition
  current: isTrue('Established')
- group: pkg.crossplane.io
  kinds: [Provider, Configuration, Function]
  failed: reason('Healthy') == 'UnhealthyPackageRevision'
  current: isTrue('Installed') && isTrue('Healthy')
- group: pkg.crossplane.io
  kinds: [ProviderRevision, ConfigurationRevision, FunctionRevision]
  failed: isFalse('Healthy') || isFalse('RevisionHealthy')
  current: (isTrue('Healthy') || isTrue('RevisionHealthy')) && !isFalse('RuntimeHealthy')
- group: stacks.crossplane.io
  kinds: [StackInstall, ClusterStackInstall]
  current: status.conditionedStatus.conditions.exists(c, c.type == 'Ready' && c.status == 'True')
- group: "*.upbound.io"
  kinds: [ProviderConfig, ClusterProviderConfig, ProviderConfigUsage, StoreConfig]
  current: "true"
- group: "*.crossplane.io"
  suspended: &paused metadata.annotations['crossplane.io/paused'] == 'true'
  failed: &failed (isFalse('Synced') && reason('Synced') != 'ReconcilePaused') || isFalse('LastAsyncOperation')
  current: &current >-
    isTrue('Ready') && !status.conditions.exists(c, c.type == 'Synced' && c.status != 'True')
- group: "*.upbound.io"
  suspended: *paused
  failed: *failed
  current: *current
