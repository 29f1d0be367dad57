package slots

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/bufferkeeper/buffer-keeper/hack/faultproxy"
	"github.com/bufferkeeper/buffer-keeper/test/rig"
)

func TestManyReferences(t *testing.T) {
	r := start(t, rig.Options{Components: []string{"slot-references"}})
	r.AddNodes("web", fourCPUs, empty(4)...)
	r.Kube("create", "namespace", "other")
	namespaces := []string{"default", "other"}
	var manifests string
	var names, slots []string
	for i := range 24 {
		name, namespace := fmt.Sprint("t", i), namespaces[i%2]
		manifests += templateManifest(name+", namespace: "+namespace, "250m", "")
		names, slots = append(names, name), append(slots, fmt.Sprintf("{name: %s, podTemplateRef: {namespace: %s, name: %[1]s}, replicas: 1}", name, namespace))
	}
	r.Apply(manifests)
	r.SetPolicy("groups: [{name: web, slots: [" + strings.Join(slots, ", ") + "]}]")
	requests := func(verb faultproxy.Verb) int {
		return len(slices.DeleteFunc(r.Proxy.Requests(), func(q faultproxy.Request) bool { return q.Verb != verb || q.Resource != "podtemplates" }))
	}

	step(t, r, "share one list and one watch", func(t *testing.T, r *rig.Rig) {
		r.Daemon("--interval=1s").AwaitPasses(1)
		r.WantHeld("web-00", "web-01")
		if lists := requests(faultproxy.List); lists != 1 {
			t.Fatalf("%d lists", lists)
		}
		r.Apply(templateManifest("t0", "4", ""))
		r.AwaitHeld("web-00", "web-01", "web-02")
		if watches := requests(faultproxy.Watch); watches >= len(names) {
			t.Fatalf("%d watches", watches)
		}
	})

	// A plan reads them all with exactly so many lists, once the server goes by the new rights.
	awaitLists := func(t *testing.T, r *rig.Rig, want int) {
		rig.Eventually(t, func() error {
			before := requests(faultproxy.List)
			if doc, lists := keeperPlan(r), requests(faultproxy.List)-before; len(doc.Warnings) > 0 || lists != want {
				return fmt.Errorf("%d lists, want %d; warnings: %v", lists, want, doc.Warnings)
			}
			return nil
		})
	}
	grant := func(r *rig.Rig, resourceNames []string) {
		for _, namespace := range namespaces {
			r.Apply(fmt.Sprintf(`---
{apiVersion: rbac.authorization.k8s.io/v1, kind: Role, metadata: {name: templates, namespace: %s},
  rules: [{apiGroups: [""], resources: [podtemplates], verbs: [list, watch], resourceNames: [%s]}]}
---
{apiVersion: rbac.authorization.k8s.io/v1, kind: RoleBinding, metadata: {name: templates, namespace: %[1]s},
  roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: templates},
  subjects: [{kind: ServiceAccount, name: buffer-keeper, namespace: buffer-keeper}]}`, namespace, strings.Join(resourceNames, ", ")))
		}
	}

	step(t, r, "with rights by namespace", func(t *testing.T, r *rig.Rig) {
		r.Kube("delete", "clusterrolebinding", "buffer-keeper-slot-references")
		grant(r, nil)
		awaitLists(t, r, 1+len(namespaces))
	})
	step(t, r, "with rights by name", func(t *testing.T, r *rig.Rig) {
		grant(r, names)
		awaitLists(t, r, 1+len(namespaces)+len(names))
	})
}
