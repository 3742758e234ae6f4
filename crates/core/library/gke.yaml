# Google Kubernetes Engine.
- group: networking.gke.io
  kind: ManagedCertificate
  failed: status.certificateStatus.contains('Failed') || status.domainStatus.exists(d, d.status.startsWith('Failed'))
  current: status.certificateStatus == 'Active'
- group: networking.gke.io
  kind: FrontendConfig
  current: "true"
- group: cloud.google.com
  kind: BackendConfig
  current: "true"
