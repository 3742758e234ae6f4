# The Jaeger operator.
- group: jaegertracing.io
  kind: Jaeger
  failed: status.phase == 'Failed'
  current: status.phase == 'Running'
