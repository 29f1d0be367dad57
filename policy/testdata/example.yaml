apiVersion: bufferkeeper.io/v1alpha1
kind: BufferPolicy
autoscaler:
  utilizationThreshold: 0.5
  gpuUtilizationThreshold: 0.5
  ignoreDaemonSetsUtilization: false
  expendablePodsPriorityCutoff: -10
groupBy:
- label: eks.amazonaws.com/nodegroup
- annotation: cluster.x-k8s.io/owner-name
ignorePods: {matchLabels: {app: overprovisioning}}
startupTaints: [example.com/images-not-pulled]
leavingTaints: [example.com/retiring]
placeholder:
  image: registry.example.com/pause:3.10
  priorityClassName: low
defaults:
  scaleDownBufferRatio: 0.1
  resources: [cpu, memory]
  nodeStartupTimeout: 15m
  refill: false
  maxRefillStep: 10
  newPodScaleUpDelay: 30s
  newGPUPodScaleUpDelay: 1m
groups:
- name: general
  scaleDownBufferRatio: 0.25
  minFree: {cpu: 4, memory: 8Gi}
  maxExtraNodes: 6
  pricePerNodeHour: 0.38
  perZone: true
  zones: [eu-1a, eu-1b]
  slots:
  - {name: notebook, podTemplateRef: {namespace: hub, name: user}, replicas: 10, limits: {cpu: 16}}
  - {name: web, scalableRef: {apiGroup: apps, kind: Deployment, namespace: shop, name: web}, percentage: 20}
- name: training
  nodeSelector: {pool: a100}
  spareNodes: 1
  ignorePodResources: [example.com/licence]
  refill: true
  nodeTemplate:
    allocatable: {cpu: 96, memory: 1000Gi, nvidia.com/gpu: 8}
    labels: {kubernetes.io/arch: amd64}
    taints: [{key: nvidia.com/gpu, effect: NoSchedule}]
- name: runners
  schedules:
  - start: "0 8 * * 1-5"
    duration: 10h
    timeZone: Europe/Berlin
    slots: [{name: ci, requests: {cpu: 3, memory: 6Gi}, replicas: 4}]
