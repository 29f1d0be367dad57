# Keeps a buffer in NodePools: the feature gate and its rights.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
resources:
- rbac.yaml
patches:
- target: {kind: Deployment, name: buffer-keeper}
  patch: |
    - op: add
      path: /spec/template/spec/containers/0/args/-
      value: --feature-gates=Karpenter=true
- target: {kind: CronJob, name: buffer-keeper}
  patch: |
    - op: add
      path: /spec/jobTemplate/spec/template/spec/containers/0/args/-
      value: --feature-gates=Karpenter=true
