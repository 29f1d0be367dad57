apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: buffer-keeper-refill
  namespace: buffer-keeper
  labels:
    app.kubernetes.io/name: buffer-keeper
rules:
- apiGroups: [""]
  resources: [pods]
  verbs: [create, delete]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: buffer-keeper-refill
  namespace: buffer-keeper
  labels:
    app.kubernetes.io/name: buffer-keeper
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: buffer-keeper-refill
subjects:
- kind: ServiceAccount
  name: buffer-keeper
  namespace: buffer-keeper
