# The controller, as `lockage install --print` gives it. Set your own image in an overlay, with `images`.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
- lockage.yaml
