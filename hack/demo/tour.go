package main

import (
	"context"
	"fmt"

	"github.com/bufferkeeper/buffer-keeper/hack/controlplane"
)

const listHolds = `kubectl get nodes -o 'custom-columns=NAME:.metadata.name,HELD:.metadata.annotations.bufferkeeper\.io/held,` +
	`SCALE-DOWN-DISABLED:.metadata.annotations.cluster-autoscaler\.kubernetes\.io/scale-down-disabled'`

func say(text string) { fmt.Printf("\n# %s\n", text) }

func showPlan(ctx context.Context, term *terminal) error {
	say("Group web has two busy nodes and two idle ones. Group gpu has one node, with all GPUs in use.")
	if err := term.show(ctx, "cat policy.yaml"); err != nil {
		return err
	}
	say("A plan writes nothing.")
	return term.show(ctx, "buffer-keeper plan --policy-config-file policy.yaml")
}

func showWork(ctx context.Context, cluster *controlplane.Cluster, term *terminal, keeper *keeper) error {
	if err := keeper.await(ctx, `placeholders{group="gpu"}`, 1); err != nil {
		return err
	}
	if err := term.show(ctx, listHolds); err != nil {
		return err
	}

	say("Holding cannot create a spare GPU node, so the keeper orders one with a pod that fits only a new node.")
	if err := term.show(ctx, "kubectl get pods --namespace buffer-keeper"); err != nil {
		return err
	}

	say("The demo plays the autoscaler and adds gpu-2. The keeper holds it and deletes the placeholder.")
	if err := addNode(ctx, cluster, gpuNode("gpu-2"), ""); err != nil {
		return err
	}
	if err := keeper.await(ctx, `held_nodes{group="gpu"}`, 1); err != nil {
		return err
	}
	if err := keeper.await(ctx, `placeholders{group="gpu"}`, 0); err != nil {
		return err
	}
	// A pass writes its status after it has set its metrics.
	if err := keeper.awaitNextPass(ctx); err != nil {
		return err
	}
	return term.show(ctx, "buffer-keeper status")
}
