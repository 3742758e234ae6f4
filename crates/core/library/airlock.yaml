# Airlock Microgateway. Its policies report as the Gateway API's do, once for each ancestor.
- group: microgateway.airlock.com
  kinds: [AccessControlPolicy, ContentSecurityPolicy, CustomResponsePolicy, ICAPPolicy]
  failed: status.ancestors.exists(a, a.conditions.exists(c, c.type in ['Accepted', 'ResolvedRefs'] && c.status == 'False'))
  current: >-
    size(status.ancestors) > 0 &&
    status.ancestors.all(a, a.conditions.exists(c, c.type == 'Accepted' && c.status == 'True'))
