# Flux.
- group: notification.toolkit.fluxcd.io
  kinds: [Alert, Provider]
  suspended: spec.suspend
  failed: isFalse('Ready')
  current: "true"
# A repository of type oci is only an address, and is never reconciled.
- group: source.toolkit.fluxcd.io
  kind: HelmRepository
  suspended: spec.suspend
  failed: &failed >-
    isTrue('Stalled') || (isFalse('Ready') && !(reason('Ready') in ['Progressing', 'DependencyNotReady']))
  current: spec.type == 'oci' || (isTrue('Ready') && !isTrue('Reconciling'))
- group: "*.toolkit.fluxcd.io"
  suspended: spec.suspend
  failed: *failed
  current: isTrue('Ready') && !isTrue('Reconciling')
