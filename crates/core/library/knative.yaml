# Knative. Serving and Eventing keep Ready Unknown while they work; the operator keeps it False.
- group: operator.knative.dev
  kinds: [KnativeServing, KnativeEventing]
  failed: reason('Ready') == 'Error'
  current: isTrue('Ready')
- group: serving.knative.dev
  failed: isFalse('Ready')
  current: isTrue('Ready')
- group: "*.knative.dev"
  kinds: [Broker, Trigger, Channel, InMemoryChannel, Subscription, Sequence, Parallel, ApiServerSource, PingSource,
          SinkBinding]
  failed: isFalse('Ready')
  current: isTrue('Ready')
