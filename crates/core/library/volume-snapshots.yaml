# The CSI external snapshotter.
- group: snapshot.storage.k8s.io
  kinds: [VolumeSnapshot, VolumeSnapshotContent]
  failed: has(status.error) && !status.?readyToUse.orValue(false)
  current: status.readyToUse
- group: snapshot.storage.k8s.io
  kind: VolumeSnapshotClass
  current: "true"
