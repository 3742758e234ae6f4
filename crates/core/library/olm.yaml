# The Operator Lifecycle Manager. An upgrade that awaits approval leaves the installed operator healthy.
- group: operators.coreos.com
  kind: Subscription
  failed: >-
    isTrue('InstallPlanFailed') || isTrue('ResolutionFailed') || isTrue('CatalogSourcesUnhealthy') ||
    status.state == 'UpgradeFailed'
  current: >-
    has(status.installedCSV) && (status.state == 'AtLatestKnown' || reason('InstallPlanPending') == 'RequiresApproval')
- group: operators.coreos.com
  kind: ClusterServiceVersion
  failed: status.phase == 'Failed'
  current: status.phase == 'Succeeded'
- group: operators.coreos.com
  kind: CatalogSource
  current: status.connectionState.lastObservedState == 'READY'
