# Rook, and the bucket claims that it serves.
- group: ceph.rook.io
  kind: CephCluster
  failed: status.state == 'Error' || status.phase == 'Failure' || status.ceph.health == 'HEALTH_ERR'
  current: status.state in ['Created', 'Connected'] && status.ceph.health == 'HEALTH_OK'
  message: "'Ceph reports ' + status.ceph.health + ': ' + status.?message.orValue('')"
- group: ceph.rook.io
  kinds: [CephObjectStore, CephObjectStoreUser, CephBlockPool, CephFilesystem]
  failed: status.phase in ['Failure', 'ReconcileFailed']
  current: status.phase in ['Ready', 'Connected']
- group: cassandra.rook.io
  kind: Cluster
  current: size(status.racks) > 0 && status.racks.all(r, status.racks[r].readyMembers == status.racks[r].members)
- group: objectbucket.io
  kind: ObjectBucketClaim
  failed: status.phase == 'Failed'
  current: status.phase == 'Bound'
