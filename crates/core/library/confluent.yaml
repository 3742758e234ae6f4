# Confluent for Kubernetes.
- group: platform.confluent.io
  kind: Connector
  failed: status.state == 'ERROR' || status.connectorState == 'FAILED' || status.failedTasksCount > 0
  current: status.state == 'CREATED' && status.connectorState == 'RUNNING'
- group: platform.confluent.io
  kinds: [Connect, ControlCenter, Kafka, KafkaRestProxy, KRaftController, KsqlDB, SchemaRegistry, Zookeeper]
  current: status.phase == 'RUNNING'
