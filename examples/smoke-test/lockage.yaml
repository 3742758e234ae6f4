# A web server whose every revision must pass a smoke test. README.md walks through it.
apiVersion: lockage.dev/v1alpha1
kind: App
metadata:
  name: web
  namespace: smoke-test
spec:
  sources:
  - path: manifests
  tests:
  - name: smoke
  rollbackOnFailure: true
