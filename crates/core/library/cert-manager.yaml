# cert-manager, under its present group and its first.
- group: cert-manager.io
  kind: Certificate
  inProgress: isTrue('Issuing')
  failed: isFalse('Ready') && (reason('Issuing') == 'Failed' || reason('Ready') == 'ConfigError')
  current: isTrue('Ready')
- group: cert-manager.io
  kind: CertificateRequest
  failed: isTrue('Denied') || isTrue('InvalidRequest') || reason('Ready') == 'Failed'
  current: isTrue('Ready')
- group: cert-manager.io
  kinds: [Issuer, ClusterIssuer]
  failed: isFalse('Ready')
  current: isTrue('Ready')
- group: certmanager.k8s.io
  kinds: [Certificate, Issuer, ClusterIssuer]
  failed: isFalse('Ready')
  current: isTrue('Ready')
