package apply

import (
	"context"
	"fmt"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/bufferkeeper/buffer-keeper/internal/inventory"
	"github.com/bufferkeeper/buffer-keeper/internal/plan"
	"github.com/bufferkeeper/buffer-keeper/internal/snapshot/live"
)

// ReleaseAll removes every hold and placeholder of ours, as far as it can.
func (a *Applier) ReleaseAll(ctx context.Context) *Outcome {
	out := &Outcome{}
	nodes, err := live.Nodes(ctx, a.client)
	if err != nil {
		out.Errors = append(out.Errors, err)
	}
	var marked []plan.Node
	for _, node := range nodes {
		if action := releaseOf(plan.Node{}, node); action != "" {
			// As its own group, no node is given up for the failures of others.
			marked = append(marked, plan.Node{Node: node, Group: node.Name, Action: action})
		}
	}
	a.writeNodes(ctx, marked, releaseOf, out)

	pods, err := a.client.Pods(a.namespace).List(ctx, metav1.ListOptions{LabelSelector: inventory.PlaceholderLabel})
	if err != nil {
		out.Errors = append(out.Errors, fmt.Errorf("cannot list placeholders: %w", err))
		return out
	}
	var names []string
	for _, pod := range pods.Items {
		names = append(names, pod.Name)
	}
	a.deletePlaceholders(ctx, names, out)
	if err := context.Cause(ctx); err != nil {
		out.Errors = append(out.Errors, err)
	}
	return out
}

func releaseOf(_ plan.Node, node *inventory.Node) plan.Action {
	switch _, marked := node.Marker(); {
	case node.Hold() == inventory.HeldByUs:
		return plan.Release
	case marked:
		return plan.Unmark
	}
	return ""
}
