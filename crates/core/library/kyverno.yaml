# Kyverno.
- group: kyverno.io
  kinds: [Policy, ClusterPolicy]
  current: isTrue('Ready') || status.ready
- group: kyverno.io
  kind: PolicyException
  current: "true"
