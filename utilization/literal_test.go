package utilization_test

import (
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/bufferkeeper/buffer-keeper/internal/plan/fixture"
	"github.com/bufferkeeper/buffer-keeper/policy"
	"github.com/bufferkeeper/buffer-keeper/utilization"
)

func TestSurveyTakesAPolicyThatWasBuiltInCode(t *testing.T) {
	nodes := []*utilization.Node{utilization.NewNode(fixture.Node("a"))}
	pods := []*utilization.Pod{utilization.NewPod(fixture.Pod("a", "cpu=1"))}
	for name, p := range map[string]*policy.Policy{
		"nil":     nil,
		"empty":   {},
		"invalid": {IgnorePods: &metav1.LabelSelector{MatchExpressions: []metav1.LabelSelectorRequirement{{Operator: "Near"}}}},
	} {
		groups := utilization.Survey(nodes, pods, p, nil, fixture.Now).Groups
		if len(groups) != 1 || groups[0].Name != "general" || groups[0].Members[0].Utilization != 0.125 {
			t.Errorf("%s: the groups are %+v", name, groups)
		}
	}
}
