# Strimzi. It reports trouble as a true NotReady, which also has the reason Creating at first.
- group: kafka.strimzi.io
  kinds: [Kafka, KafkaBridge, KafkaConnect, KafkaConnector, KafkaMirrorMaker2, KafkaTopic, KafkaUser]
  suspended: isTrue('ReconciliationPaused')
  failed: >-
    (isTrue('NotReady') && reason('NotReady') != 'Creating') || isFalse('Ready') ||
    status.connectorStatus.tasks.exists(t, t.state == 'FAILED')
  current: isTrue('Ready')
