package plan

import (
	"crypto/sha256"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/bufferkeeper/buffer-keeper/internal/fit"
	"github.com/bufferkeeper/buffer-keeper/internal/inventory"
)

// What a placeholder says about itself.
const (
	GroupAnnotation      = "bufferkeeper.io/group"
	OrderedForAnnotation = "bufferkeeper.io/ordered-for"
)

// A node has these from the start. Selecting a label that comes late would buy a second node.
var earlyLabels = []string{corev1.LabelTopologyZone, corev1.LabelArchStable, corev1.LabelOSStable, corev1.LabelInstanceTypeStable}

var notInNames = regexp.MustCompile(`[^a-z0-9]+`)

// groupID is valid in names and labels, whatever the group is called.
func groupID(group string) string {
	readable := notInNames.ReplaceAllString(strings.ToLower(group), "-")
	hash := sha256.Sum256([]byte(group))
	return strings.TrimLeft(fmt.Sprintf("%.24s-%x", readable, hash[:4]), "-")
}

func placeholderName(group string, order *Order) string {
	return fmt.Sprintf("placeholder-%s-%s-%d", groupID(group), strconv.FormatInt(order.Placed.UnixMilli(), 36), order.Made)
}

// placeholder fits any new node of the group and no old one. It requests nothing, so it shares
// nodes that the autoscaler adds anyway, and does not wait for GPUs.
func (d *decision) placeholder(g *group, name string) *corev1.Pod {
	siblings := map[string]string{inventory.PlaceholderLabel: groupID(g.Name)}
	selector := g.placeholderSelector()
	return &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{
			Name:      name,
			Namespace: d.Namespace,
			Labels:    siblings,
			Annotations: map[string]string{
				inventory.SafeToEvictAnnotation: "true",
				GroupAnnotation:                 g.Name,
				OrderedForAnnotation:            strings.Join(g.unmetTargets(), ", "),
			},
		},
		Spec: corev1.PodSpec{
			NodeSelector: selector,
			Tolerations:  fit.Tolerating(g.NewNode.Taints),
			Affinity: &corev1.Affinity{
				NodeAffinity: d.newNodesOnly(selector),
				PodAntiAffinity: &corev1.PodAntiAffinity{RequiredDuringSchedulingIgnoredDuringExecution: []corev1.PodAffinityTerm{{
					LabelSelector: &metav1.LabelSelector{MatchLabels: siblings},
					TopologyKey:   corev1.LabelHostname,
				}}},
			},
			PriorityClassName:             d.Policy.Placeholder.PriorityClassName,
			AutomountServiceAccountToken:  new(false),
			EnableServiceLinks:            new(false),
			TerminationGracePeriodSeconds: new(int64(0)),
			SecurityContext: &corev1.PodSecurityContext{
				RunAsNonRoot:   new(true),
				RunAsUser:      new(int64(65535)),
				SeccompProfile: &corev1.SeccompProfile{Type: corev1.SeccompProfileTypeRuntimeDefault},
			},
			Containers: []corev1.Container{{
				Name:  "placeholder",
				Image: d.Policy.Placeholder.Image,
				SecurityContext: &corev1.SecurityContext{
					AllowPrivilegeEscalation: new(false),
					ReadOnlyRootFilesystem:   new(true),
					Capabilities:             &corev1.Capabilities{Drop: []corev1.Capability{"ALL"}},
				},
			}},
		},
	}
}

// placeholderSelector steers the order to the kind of node that the slots were counted on.
func (g *group) placeholderSelector() map[string]string {
	selector := maps.Clone(g.Selector)
	for _, s := range g.slots {
		for _, key := range fit.NewConstraints(s.Pod.Placement).LabelKeys {
			if value, known := g.NewNode.Labels[key]; known && slices.Contains(earlyLabels, key) {
				selector[key] = value
			}
		}
	}
	return selector
}

func (d *decision) newNodesOnly(selector map[string]string) *corev1.NodeAffinity {
	var hostnames, unlabelled []string
	for _, n := range d.Nodes {
		if !labels.ValidatedSetSelector(selector).Matches(labels.Set(n.Labels)) {
			continue
		}
		if hostname, found := n.Labels[corev1.LabelHostname]; found {
			hostnames = append(hostnames, hostname)
		} else {
			unlabelled = append(unlabelled, n.Name)
		}
	}
	if hostnames == nil && unlabelled == nil {
		return nil
	}
	var term corev1.NodeSelectorTerm
	if slices.Sort(hostnames); hostnames != nil {
		term.MatchExpressions = []corev1.NodeSelectorRequirement{{Key: corev1.LabelHostname, Operator: corev1.NodeSelectorOpNotIn, Values: slices.Compact(hostnames)}}
	}
	slices.Sort(unlabelled)
	for _, name := range unlabelled {
		term.MatchFields = append(term.MatchFields, corev1.NodeSelectorRequirement{Key: metav1.ObjectNameField, Operator: corev1.NodeSelectorOpNotIn, Values: []string{name}})
	}
	return &corev1.NodeAffinity{RequiredDuringSchedulingIgnoredDuringExecution: &corev1.NodeSelector{NodeSelectorTerms: []corev1.NodeSelectorTerm{term}}}
}

// unmetTargets names the policy fields, slots and buffers that the group is short of.
func (g *group) unmetTargets() []string {
	var unmet []string
	for i, r := range g.floor.rules {
		field := "scaleDownBufferRatio"
		if r.minFreeFrom != "" && r.target(&g.choice.ledger.allocatable[i]).Cmp(r.minFree) == 0 {
			field = r.minFreeFrom
		}
		if g.choice.short.floor[i].Sign() > 0 && (r.ratio.Sign() > 0 || r.minFreeFrom != "") && !slices.Contains(unmet, field) {
			unmet = append(unmet, field)
		}
	}
	for i, s := range g.slots {
		if g.choice.short.Missing[i] > 0 {
			unmet = append(unmet, s.title())
		}
	}
	return unmet
}
