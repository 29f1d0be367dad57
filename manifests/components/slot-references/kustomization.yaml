# For slots with podTemplateRef or scalableRef: the right to read what they point to.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
resources:
- rbac.yaml
