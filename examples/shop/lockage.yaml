# A small web shop. The database comes up first, then its schema is migrated, and only then do the servers roll out.
apiVersion: lockage.dev/v1alpha1
kind: App
metadata:
  name: shop
  namespace: shop
spec:
  sources:
  - path: manifests
  phases:
  - name: database
    select:
    - {type: Label, label: {matchLabels: {app.kubernetes.io/component: database}}}
  - name: migrate
    select:
    - {type: GroupKind, groupKind: {group: batch, kind: Job}}
  progressDeadlineMinutes: 10
