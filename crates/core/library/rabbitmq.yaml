# RabbitMQ's cluster and messaging topology operators.
- group: rabbitmq.com
  kind: RabbitmqCluster
  failed: isFalse('ReconcileSuccess')
  current: isTrue('AllReplicasReady') && isTrue('ClusterAvailable') && isTrue('ReconcileSuccess')
- group: rabbitmq.com
  failed: isFalse('Ready')
  current: isTrue('Ready')
