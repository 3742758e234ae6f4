# Contour.
- group: projectcontour.io
  kinds: [HTTPProxy, ExtensionService]
  failed: isFalse('Valid')
  current: isTrue('Valid') || (!has(status.conditions) && status.currentStatus == 'valid')
- group: projectcontour.io
  kind: TLSCertificateDelegation
  current: "true"
