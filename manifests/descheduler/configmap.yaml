apiVersion: v1
kind: ConfigMap
metadata:
  name: descheduler-policy
  namespace: buffer-keeper
  labels:
    app.kubernetes.io/name: buffer-keeper
data:
  policy.yaml: |
    apiVersion: descheduler/v1alpha2
    kind: DeschedulerPolicy
    profiles:
    - name: default
      pluginConfig:
      - name: BufferKeeper
        args:
          defaults:
            scaleDownBufferRatio: 0.1
      - name: RemovePodsViolatingTopologySpreadConstraint
      plugins:
        balance:
          # BufferKeeper goes first: an evicted pod is no demand until its successor is bound.
          enabled: [BufferKeeper, RemovePodsViolatingTopologySpreadConstraint]
