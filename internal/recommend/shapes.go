package recommend

import (
	"math"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/bufferkeeper/buffer-keeper/internal/history"
	"github.com/bufferkeeper/buffer-keeper/internal/inventory"
)

// maxReplicas bounds a slot, and so the work of one replay.
const maxReplicas = 10_000

// shapesOf returns slots that hold half of some pods, most and nearly all, in each resource. The smallest comes first.
func shapesOf(pods []history.Pod, node inventory.Resources) (shapes []*inventory.Resources) {
	amounts := make([]int64, len(pods))
	var byPercent [3]inventory.Resources
	for name, most := range node.With(corev1.ResourcePods, 0).All() {
		for i, pod := range pods {
			amounts[i] = pod.Requests.Get(name)
		}
		slices.Sort(amounts)
		for i, percent := range [...]int{50, 85, 98} {
			byPercent[i] = byPercent[i].With(name, min(writable(name, amounts[(len(pods)-1)*percent/100]), most))
		}
	}
	var last inventory.Resources
	for _, shape := range byPercent {
		if !last.Covers(shape) {
			shapes, last = append(shapes, &shape), shape
		}
	}
	if shapes == nil { // The pods request nothing, and wait for a place alone.
		return []*inventory.Resources{new(last.With(corev1.ResourcePods, 1))}
	}
	return shapes
}

// writable rounds bytes up to whole Mi, which is the least that a policy takes.
func writable(name corev1.ResourceName, amount int64) int64 {
	const mi = 1 << 20
	if name == corev1.ResourceMemory || name == corev1.ResourceEphemeralStorage {
		return max((amount+mi-1)/mi*mi, amount)
	}
	return amount
}

// enoughReplicas returns how many slots hold all the pods that ever came within some time. More cannot help.
func enoughReplicas(pods []history.Pod, within time.Duration, slot, node inventory.Resources) int {
	slotShare := nodeShare(slot, node)
	slotsFor := func(pod history.Pod) int { return int(math.Ceil(nodeShare(*pod.Requests, node) / slotShare)) }
	most, recent, oldest := 1, 0, 0
	for _, pod := range pods {
		for recent += slotsFor(pod); pods[oldest].Created < pod.Created-within; oldest++ {
			recent -= slotsFor(pods[oldest])
		}
		most = max(most, recent)
	}
	return min(most, maxReplicas)
}
