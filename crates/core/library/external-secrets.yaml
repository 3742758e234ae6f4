# External Secrets Operator.
- group: external-secrets.io
  kinds: [ExternalSecret, PushSecret, SecretStore, ClusterSecretStore]
  failed: isFalse('Ready')
  current: isTrue('Ready')
# Older releases append to the conditions, so the last one holds.
- group: external-secrets.io
  kind: ClusterExternalSecret
  failed: >-
    isFalse('Ready') ||
    [status.conditions[size(status.conditions) - 1]].exists(c, c.type != 'Ready' && c.status == 'True')
  current: isTrue('Ready')
