# A web server whose new Pods are tried on a share of the traffic first. README.md walks through it.
apiVersion: lockage.dev/v1alpha1
kind: App
metadata:
  name: web
  namespace: canary-example
spec:
  createNamespace: true
  sources:
  - path: manifests
  canary:
    steps:
    - {weight: 20, for: 3s, tests: [{name: answers}]}
    - {weight: 50, approval: Manual}
