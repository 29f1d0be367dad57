apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: buffer-keeper-volume-limits
  labels:
    app.kubernetes.io/name: buffer-keeper
rules:
- apiGroups: [""]
  resources: [persistentvolumeclaims, persistentvolumes]
  verbs: [list, watch]
- apiGroups: [storage.k8s.io]
  resources: [csinodes, storageclasses, volumeattachments]
  verbs: [list, watch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: buffer-keeper-volume-limits
  labels:
    app.kubernetes.io/name: buffer-keeper
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: buffer-keeper-volume-limits
subjects:
- kind: ServiceAccount
  name: buffer-keeper
  namespace: buffer-keeper
