# What the slots of the features point to. No workload makes a pod.
apiVersion: apps/v1
kind: Deployment
metadata: {name: app}
spec:
  replicas: 0
  selector: {matchLabels: {app: deployment}}
  template:
    metadata: {labels: {app: deployment}}
    spec:
      containers: [{name: main, image: example.com/app, resources: {requests: {cpu: 1}}}]
---
apiVersion: apps/v1
kind: StatefulSet
metadata: {name: app}
spec:
  replicas: 0
  selector: {matchLabels: {app: statefulset}}
  template:
    metadata: {labels: {app: statefulset}}
    spec:
      containers: [{name: main, image: example.com/app, resources: {requests: {cpu: 1}}}]
---
apiVersion: apps/v1
kind: ReplicaSet
metadata: {name: app}
spec:
  replicas: 0
  selector: {matchLabels: {app: replicaset}}
  template:
    metadata: {labels: {app: replicaset}}
    spec:
      containers: [{name: main, image: example.com/app, resources: {requests: {cpu: 1}}}]
---
apiVersion: batch/v1
kind: Job
metadata: {name: app}
spec:
  suspend: true
  template:
    metadata: {labels: {app: job}}
    spec:
      restartPolicy: Never
      containers: [{name: main, image: example.com/app, resources: {requests: {cpu: 1}}}]
---
apiVersion: v1
kind: PodTemplate
metadata: {name: app}
template:
  spec:
    containers: [{name: main, image: example.com/app, resources: {requests: {cpu: 1}}}]
---
apiVersion: v1
kind: PodTemplate
metadata: {name: runner}
template:
  spec:
    containers: [{name: main, image: example.com/app, resources: {requests: {cpu: 1}}}]
    nodeSelector: {eks.amazonaws.com/nodegroup: ci}
---
apiVersion: v1
kind: PodTemplate
metadata: {name: database}
template:
  spec:
    containers: [{name: main, image: example.com/app, resources: {requests: {cpu: 1}}}]
    volumes:
    - name: data
      ephemeral:
        volumeClaimTemplate:
          spec: {storageClassName: disk, accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}
---
apiVersion: storage.k8s.io/v1
kind: StorageClass
metadata: {name: disk}
provisioner: disk.example.com
---
apiVersion: storage.k8s.io/v1
kind: CSINode
metadata: {name: db-00}
spec:
  drivers: [{name: disk.example.com, nodeID: db-00, allocatable: {count: 1}}]
---
apiVersion: storage.k8s.io/v1
kind: CSINode
metadata: {name: db-01}
spec:
  drivers: [{name: disk.example.com, nodeID: db-01, allocatable: {count: 1}}]
---
apiVersion: autoscaling.x-k8s.io/v1beta1
kind: CapacityBuffer
metadata: {name: runners}
spec:
  provisioningStrategy: bufferkeeper.io/free-capacity
  podTemplateRef: {name: runner}
  replicas: 1
---
apiVersion: karpenter.sh/v1
kind: NodePool
metadata: {name: spot}
