apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: buffer-keeper-karpenter
  labels:
    app.kubernetes.io/name: buffer-keeper
rules:
- apiGroups: [karpenter.sh]
  resources: [nodepools, nodeclaims]
  verbs: [list, watch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: buffer-keeper-karpenter
  labels:
    app.kubernetes.io/name: buffer-keeper
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: buffer-keeper-karpenter
subjects:
- kind: ServiceAccount
  name: buffer-keeper
  namespace: buffer-keeper
