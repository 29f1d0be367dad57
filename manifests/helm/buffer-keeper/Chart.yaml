apiVersion: v2
name: buffer-keeper
description: Keeps a share of each node group free, by holding nodes that Cluster Autoscaler would remove.
type: application
version: 0.1.0
appVersion: dev
keywords: [autoscaling, cluster-autoscaler, capacity]
