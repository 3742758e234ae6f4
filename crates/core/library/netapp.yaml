# NetApp's Astra and Trident.
- group: astra.netapp.io
  kinds: [Backup, ExecHooksRun, ResourceBackup, ResticVolumeBackup, Snapshot]
  failed: status.state in ['Failed', 'Error']
  current: status.state == 'Completed'
- group: astra.netapp.io
  kind: AppVault
  failed: status.state.lowerAscii() in ['failed', 'error']
  current: status.state.lowerAscii() == 'available'
- group: astra.netapp.io
  kind: Application
  current: isTrue('Ready')
- group: astra.netapp.io
  kinds: [ExecHook, Schedule]
  suspended: spec.enabled == false
  current: "true"
- group: trident.netapp.io
  kind: TridentBackendConfig
  failed: status.lastOperationStatus == 'Failed' || status.phase == 'Lost'
  current: status.phase == 'Bound' && status.lastOperationStatus == 'Success'
- group: trident.netapp.io
  kind: TridentOrchestrator
  failed: status.status in ['Failed', 'Error']
  current: status.status == 'Installed'
