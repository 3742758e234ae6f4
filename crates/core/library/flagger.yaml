# Flagger.
- group: flagger.app
  kind: Canary
  suspended: spec.suspend
  held: status.phase in ['Waiting', 'WaitingPromotion']
  failed: status.phase == 'Failed'
  current: status.phase in ['Initialized', 'Succeeded']
- group: flagger.app
  kinds: [MetricTemplate, AlertProvider]
  current: "true"
