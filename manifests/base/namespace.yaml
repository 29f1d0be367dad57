apiVersion: v1
kind: Namespace
metadata:
  name: buffer-keeper
  labels:
    app.kubernetes.io/name: buffer-keeper
    pod-security.kubernetes.io/enforce: restricted
    pod-security.kubernetes.io/warn: restricted
