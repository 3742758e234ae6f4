# Google's Config Connector.
- group: core.cnrm.cloud.google.com
  kinds: [ConfigConnector, ConfigConnectorContext]
  failed: status.healthy == false
  current: status.healthy
- group: "*.cnrm.cloud.google.com"
  failed: isFalse('Ready') && reason('Ready').matches('Failed$|Invalid$|Conflict$')
  current: isTrue('Ready')
