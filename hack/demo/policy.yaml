apiVersion: bufferkeeper.io/v1alpha1
kind: BufferPolicy
groups:
- name: web
  scaleDownBufferRatio: 25%
  slots: [{name: ci, requests: {cpu: 3}, replicas: 2}]
  fillLast: true
  pricePerNodeHour: 0.4
- name: gpu
  spareNodes: 1
  refill: true
  newGPUPodScaleUpDelay: 0s
  pricePerNodeHour: 5.7
