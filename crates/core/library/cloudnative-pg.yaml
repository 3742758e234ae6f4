# CloudNativePG. A Cluster stays Ready through some upgrades, which only its phase shows.
- group: postgresql.cnpg.io
  kind: Cluster
  suspended: >-
    metadata.annotations['cnpg.io/hibernation'] == 'on' ||
    metadata.annotations['cnpg.io/reconciliationLoop'] == 'disabled'
  held: status.phase == 'Waiting for user action'
  failed: status.phase.matches('(?i)unrecoverable|unable to|cannot|invalid')
  current: status.phase == 'Cluster in healthy state' && !isFalse('Ready')
- group: postgresql.cnpg.io
  kind: Backup
  failed: status.phase == 'failed'
  current: status.phase == 'completed'
- group: postgresql.cnpg.io
  kinds: [Database, Publication, Subscription]
  failed: status.applied == false
  current: status.applied
- group: postgresql.cnpg.io
  kinds: [ScheduledBackup, ImageCatalog, ClusterImageCatalog]
  suspended: spec.suspend
  current: "true"
