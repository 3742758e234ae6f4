# Istio, which writes a status on these only when asked to.
- group: "*.istio.io"
  kinds: [AuthorizationPolicy, DestinationRule, EnvoyFilter, Gateway, PeerAuthentication, ProxyConfig,
          RequestAuthentication, ServiceEntry, Sidecar, Telemetry, VirtualService, WasmPlugin, WorkloadGroup]
  failed: status.validationMessages.exists(m, m.level == 'ERROR')
  current: "true"
