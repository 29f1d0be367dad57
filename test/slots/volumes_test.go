package slots

import (
	"testing"

	"github.com/bufferkeeper/buffer-keeper/test/rig"
)

const volumeLimitsOn = "--feature-gates=VolumeLimits=true"

var claimingStatefulSet = `
apiVersion: storage.k8s.io/v1
kind: StorageClass
metadata: {name: in-tree, annotations: {storageclass.kubernetes.io/is-default-class: "true"}}
provisioner: kubernetes.io/aws-ebs
---
apiVersion: storage.k8s.io/v1
kind: StorageClass
metadata: {name: unlimited}
provisioner: files.example.com
---
apiVersion: storage.k8s.io/v1
kind: CSINode
metadata: {name: db-00}
spec: {drivers: [{name: ` + driver + `, nodeID: db-00, allocatable: {count: 7}}]}
---
apiVersion: apps/v1
kind: StatefulSet
metadata: {name: db}
spec:
  selector: {matchLabels: {app: shape}}
  template: ` + podTemplate("500m", "") + `
  volumeClaimTemplates:
  - metadata: {name: named}
    spec: {storageClassName: in-tree, accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}
  - metadata: {name: by-default}
    spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}
  - metadata: {name: other-driver}
    spec: {storageClassName: unlimited, accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}
  - metadata: {name: annotated, annotations: {volume.beta.kubernetes.io/storage-class: unlimited}}
    spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}
`

func claimTemplatesCountBehindTheGate(t *testing.T, r *rig.Rig) {
	r.AddNodes("db", fourCPUs, "")
	r.Apply(claimingStatefulSet)
	r.SetPolicy("groups: [{name: db, slots: [{name: db, scalableRef: {kind: StatefulSet, namespace: default, name: db}, replicas: 1}]}]")
	for gate, want := range map[string]int64{volumeLimitsOn: 3, "--feature-gates=VolumeLimits=false": 8} {
		if got := groupOf(t, keeperPlan(r, gate), "db").Slots[0].Available; got != want {
			t.Errorf("with %s, %d slots are free, want %d", gate, got, want)
		}
	}
}
