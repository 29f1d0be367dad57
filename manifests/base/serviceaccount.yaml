apiVersion: v1
kind: ServiceAccount
metadata:
  name: buffer-keeper
  namespace: buffer-keeper
  labels:
    app.kubernetes.io/name: buffer-keeper
