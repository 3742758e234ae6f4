# The Gateway API. A route or policy reports once for each parent, and every one must agree.
- group: gateway.networking.k8s.io
  kind: ReferenceGrant
  current: "true"
- group: gateway.networking.k8s.io
  kind: GatewayClass
  failed: isFalse('Accepted') && !(reason('Accepted') in ['Pending', 'Waiting'])
  current: isTrue('Accepted')
- group: gateway.networking.k8s.io
  kind: Gateway
  failed: >-
    (isFalse('Accepted') && reason('Accepted') != 'Pending') || isFalse('ResolvedRefs') ||
    status.listeners.exists(l, l.conditions.exists(c,
      (c.type == 'Accepted' && c.status == 'False' && c.reason != 'Pending') ||
      (c.type == 'ResolvedRefs' && c.status == 'False') || (c.type == 'Conflicted' && c.status == 'True')))
  current: >-
    isTrue('Accepted') && isTrue('Programmed') &&
    !status.?listeners.orValue([]).exists(l, l.conditions.exists(c, c.type == 'Programmed' && c.status != 'True'))
- group: gateway.networking.k8s.io
  kinds: [HTTPRoute, GRPCRoute, TCPRoute, TLSRoute, UDPRoute]
  failed: >-
    status.parents.exists(p, p.conditions.exists(c,
      c.type in ['Accepted', 'ResolvedRefs'] && c.status == 'False' && c.reason != 'Pending'))
  current: >-
    size(status.parents) > 0 && status.parents.all(p,
      p.conditions.exists(c, c.type == 'Accepted') &&
      p.conditions.all(c, c.status == 'True' || !(c.type in ['Accepted', 'ResolvedRefs', 'Programmed'])))
- group: gateway.networking.k8s.io
  kind: BackendTLSPolicy
  failed: status.ancestors.exists(a, a.conditions.exists(c, c.type in ['Accepted', 'ResolvedRefs'] && c.status == 'False'))
  current: >-
    size(status.ancestors) > 0 &&
    status.ancestors.all(a, a.conditions.exists(c, c.type == 'Accepted' && c.status == 'True'))
