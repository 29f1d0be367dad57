apiVersion: v1
kind: ConfigMap
metadata:
  name: buffer-keeper-policy
  namespace: buffer-keeper
  labels:
    app.kubernetes.io/name: buffer-keeper
data:
  policy.yaml: |
    apiVersion: bufferkeeper.io/v1alpha1
    kind: BufferPolicy
    defaults:
      scaleDownBufferRatio: 0.1
