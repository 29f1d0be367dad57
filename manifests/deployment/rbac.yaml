apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: buffer-keeper-leader-election
  namespace: buffer-keeper
  labels:
    app.kubernetes.io/name: buffer-keeper
rules:
- apiGroups: [coordination.k8s.io]
  resources: [leases]
  verbs: [create]
- apiGroups: [coordination.k8s.io]
  resources: [leases]
  resourceNames: [buffer-keeper]
  verbs: [get, update]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: buffer-keeper-leader-election
  namespace: buffer-keeper
  labels:
    app.kubernetes.io/name: buffer-keeper
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: buffer-keeper-leader-election
subjects:
- kind: ServiceAccount
  name: buffer-keeper
  namespace: buffer-keeper
