# Sealed Secrets.
- group: bitnami.com
  kind: SealedSecret
  failed: isFalse('Synced')
  current: isTrue('Synced')
