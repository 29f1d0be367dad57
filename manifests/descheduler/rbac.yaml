# What the descheduler needs beyond the keeper's rights.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: buffer-keeper-descheduler
  labels:
    app.kubernetes.io/name: buffer-keeper
rules:
- apiGroups: [""]
  resources: [pods/eviction]
  verbs: [create]
- apiGroups: [events.k8s.io]
  resources: [events]
  verbs: [create, patch]
- apiGroups: [""]
  resources: [namespaces, persistentvolumeclaims]
  verbs: [list, watch]
- apiGroups: [scheduling.k8s.io]
  resources: [priorityclasses]
  verbs: [get, list, watch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: buffer-keeper-descheduler
  labels:
    app.kubernetes.io/name: buffer-keeper
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: buffer-keeper-descheduler
subjects:
- kind: ServiceAccount
  name: buffer-keeper
  namespace: buffer-keeper
