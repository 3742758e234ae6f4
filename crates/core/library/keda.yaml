# KEDA.
- group: keda.sh
  kinds: [ScaledObject, ScaledJob]
  suspended: isTrue('Paused')
  failed: isFalse('Ready') || isTrue('Fallback')
  current: isTrue('Ready')
- group: keda.sh
  kinds: [TriggerAuthentication, ClusterTriggerAuthentication]
  current: "true"
