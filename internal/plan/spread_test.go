package plan_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/component-helpers/scheduling/corev1/nodeaffinity"

	. "github.com/bufferkeeper/buffer-keeper/internal/plan/fixture"
)

const zone = corev1.LabelTopologyZone

// zoned has the nodes a, b and c in the zones x, y and z, and any further ones in x.
func zoned(policy string, cpus ...int) *cluster {
	c := loaded(policy, cpus...)
	for i, node := range c.nodes {
		Zone(string("xyzxxxxx"[i]))(node)
	}
	return c
}

func TestSpread(t *testing.T) {
	three, byZone, isWeb := general(webSlots("replicas: 3")), Spreading("web", zone), PodLabel("app", "web")
	with := func(change func(*corev1.TopologySpreadConstraint)) PodChange {
		return func(p *corev1.Pod) { byZone(p); change(&p.Spec.TopologySpreadConstraints[0]) }
	}
	elsewhere := func() *cluster { return zoned(three, 0, 0, 0).change("c", Pool("other"), Taint("other")) }
	for _, tc := range []struct {
		name             string
		cluster          *cluster
		hold             string
		available, ready int64
	}{
		{"room in one zone", zoned(three, 7, 7, 7, 0).showing("cpu=2", byZone), "d", 1, 1},
		{"room in each", zoned(three, 0, 0, 0, 0).showing("cpu=8", byZone), "a b c", 3, 3},
		{"a zone that lags can catch up", zoned(three, 0, 7, 7).with(Pod("b", "", isWeb), Pod("b", "", isWeb), Pod("c", "", isWeb), Pod("c", "", isWeb)).showing("cpu=2", byZone), "a", 3, 3},
		{"pods of other namespaces do not count", zoned(three, 0, 7, 7).with(Pod("a", "", isWeb, InNamespace("other"))).showing("cpu=2", byZone), "a", 1, 1},
		{"a larger skew", zoned(three, 0, 7, 7).showing("cpu=2", with(func(s *corev1.TopologySpreadConstraint) { s.MaxSkew = 2 })), "a", 2, 2},
		{"a wish is no limit", zoned(three, 0, 7, 7).showing("cpu=2", with(func(s *corev1.TopologySpreadConstraint) { s.WhenUnsatisfiable = corev1.ScheduleAnyway })), "a", 4, 4},
		{"too few domains", zoned(three, 0, 0).showing("cpu=2", with(func(s *corev1.TopologySpreadConstraint) { s.MinDomains = new(int32(3)) })), "a b", 2, 2},
		{"a zone that the pod cannot enter still counts", elsewhere().showing("cpu=2", byZone), "a b", 2, 2},
		{"unless it honours taints", elsewhere().showing("cpu=4", with(func(s *corev1.TopologySpreadConstraint) { s.NodeTaintsPolicy = new(corev1.NodeInclusionPolicyHonor) })), "a b", 4, 4},
		{"or does not select it", elsewhere().showing("cpu=4", byZone, Selecting(PoolLabel, "general")), "a b", 4, 4},
		{"a node with no zone takes none", loaded(three, 0).showing("cpu=1", byZone), "", 0, 0},
		{"a starting node holds the other zones back", zoned(general(webSlots("replicas: 6")), 0, 0, 0).change("c", Young, NotReady).showing("cpu=4", byZone), "a b c", 6, 2},
		{"by hostname", zoned(three, 0, 0, 7).showing("cpu=2", Spreading("web", corev1.LabelHostname)), "a b", 2, 2},
		{"anti-affinity by zone", zoned(three, 0, 0, 0, 0).with(Pod("b", "", isWeb)).showing("cpu=1", OnePerZone("web")), "a c", 2, 2},
		{"a group per zone keeps its own count", zoned(general("perZone: true, "+webSlots("replicas: 3")), 0, 0, 0).showing("cpu=2", byZone), "a", 4, 4},
	} {
		g := tc.cluster.pass(t).Groups[0]
		expect(t, tc.name, fmt.Sprint(g.Hold, g.Slots[0].Available, g.Slots[0].Ready), fmt.Sprint(strings.Fields(tc.hold), tc.available, tc.ready))
		expectAtRest(t, tc.cluster.pass(t))
	}
}

// zonesAsked returns where each placeholder may bring a node.
func zonesAsked(c *cluster) string {
	asked := Records(c.placeholders(), func(pod *corev1.Pod) (zones string) {
		for _, name := range []string{"w", "x", "y", "z"} {
			if fits, _ := nodeaffinity.GetRequiredNodeAffinity(pod).Match(Node("new", Zone(name))); fits {
				zones += name
			}
		}
		return zones
	})
	slices.Sort(asked)
	return strings.Join(asked, " ")
}

func TestOrdersGoToTheZonesThatLackRoom(t *testing.T) {
	three := refilling(webSlots("replicas: 3"))
	atZero := refilling("nodeSelector: {nodepool: general}, nodeTemplate: {allocatable: {cpu: 8}, labels: {" + zone + ": y}}, " + webSlots("replicas: 1"))
	for name, tc := range map[string]struct {
		cluster *cluster
		zones   string
	}{
		"spread":                       {zoned(three, 7, 7, 7, 0).showing("cpu=2", Spreading("web", zone)), "y z"},
		"anti-affinity":                {zoned(three, 7, 7, 7).with(Pod("a", "", PodLabel("app", "web"))).showing("cpu=2", OnePerZone("web")), "y z"},
		"one zone":                     {zoned(three, 7, 7, 7).showing("cpu=2", Selecting(zone, "z")), "z"},
		"a list of zones stays a list": {loaded(atZero).showing("cpu=2", Requiring(zone, corev1.NodeSelectorOpIn, "x", "y", "z")), "xyz"},
		"all but one":                  {zoned(three, 7, 7, 7).showing("cpu=2", Avoiding(zone, "x")), "yz"},
		"a zone that the group lacks":  {zoned(three, 7, 7, 7).showing("cpu=2", Selecting(zone, "w")), ""},
		"no wish":                      {zoned(three, 7, 7, 7).showing("cpu=2"), "wxyz"},
	} {
		tc.cluster.pass(t)
		expect(t, name, zonesAsked(tc.cluster), tc.zones)
		expectAtRest(t, tc.cluster.pass(t))
	}

	c := zoned(three, 7, 7, 7, 0).showing("cpu=2", Spreading("web", zone))
	c.pass(t)
	c.join("new", Zone("y"), NotReady)
	c.pass(t)
	expect(t, "once a node starts in y", zonesAsked(c), "z")
}
