# Spot's Ocean CD.
- group: spot.io
  kind: SpotDeployment
  held: status.phase == 'Paused'
  failed: status.phase == 'Degraded' || isTrue('InvalidSpec')
  current: status.phase == 'Healthy'
