package inventory

import (
	"cmp"
	"slices"
	"sync"
	"unique"
)

// sortByNode returns the pods of each node, and those of none. A large cluster's pods do not fit
// the processor's cache, and short loops let it fetch many at a time.
func sortByNode(pods []*Pod, nodes []*Node) (podsOn [][]*Pod, unbound []*Pod) {
	const none = 0
	binOf := make(map[unique.Handle[string]]int32, len(nodes))
	for i, node := range nodes {
		binOf[node.name] = int32(i + 1)
	}
	names := make([]unique.Handle[string], len(pods))
	for i, pod := range pods {
		names[i] = pod.node
	}
	bins, sizes := make([]int32, len(pods)), make([]int, len(nodes)+1)
	for i, name := range names {
		bins[i] = binOf[name]
		sizes[bins[i]]++
	}
	sorted, room := make([][]*Pod, len(sizes)), make([]*Pod, len(pods))
	for bin, size := range sizes {
		sorted[bin], room = room[:0:size], room[size:]
	}
	for i, bin := range bins {
		sorted[bin] = append(sorted[bin], pods[i])
	}
	return sorted[none+1:], sorted[none]
}

// addPods sums the pods of each member, which is nil for a node in no group, and overwrites podsOn.
// Most of its time is spent waiting for memory, which processors can do side by side.
func (s *survey) addPods(members []*Member, podsOn [][]*Pod, cluster *Cluster) {
	const batch = 256
	placeholders := make([][]*Pod, (len(members)+batch-1)/batch)
	var batches sync.WaitGroup
	for b := range placeholders {
		batches.Go(func() {
			var fetched []Pod
			for i := b * batch; i < min((b+1)*batch, len(members)); i++ {
				// A loop that only copies brings the pods into the cache together, and not one by one.
				fetched = fetched[:0]
				for _, pod := range podsOn[i] {
					fetched = append(fetched, *pod)
				}
				if live := takeLive(podsOn[i], &placeholders[b]); members[i] != nil {
					s.addToMember(members[i], live)
				}
			}
		})
	}
	batches.Wait()
	cluster.Placeholders = slices.Concat(placeholders...)
}

func (s *survey) addToMember(member *Member, pods []*Pod) {
	member.Pods = pods[:0]
	for _, pod := range pods {
		member.add(pod, s.isDemand(pod), s.isExpendable(pod))
	}
	member.Pods = slices.Clip(member.Pods)
}

func (s *survey) addUnbound(pods []*Pod, cluster *Cluster) {
	for _, pod := range takeLive(pods, &cluster.Placeholders) {
		if pod.NodeName() == "" && pod.Requests.GPUCount() > 0 && !pod.gated && s.isDemand(pod) {
			cluster.PendingGPUPods = append(cluster.PendingGPUPods, pod)
		}
	}
	slices.SortFunc(cluster.PendingGPUPods, func(a, b *Pod) int {
		return cmp.Or(a.Created.Compare(b.Created), cmp.Compare(a.Namespace(), b.Namespace()), cmp.Compare(a.Name, b.Name))
	})
}

// takeLive sets the placeholders aside, and returns the other pods that have not ended, in place.
func takeLive(pods []*Pod, placeholders *[]*Pod) []*Pod {
	live := pods[:0]
	for _, pod := range pods {
		if pod.placeholder {
			*placeholders = append(*placeholders, pod)
		} else if !pod.ending {
			live = append(live, pod)
		}
	}
	return live
}

func (s *survey) isExpendable(pod *Pod) bool {
	return pod.priority < *s.policy.Autoscaler.ExpendablePodsPriorityCutoff
}

func (s *survey) isDemand(pod *Pod) bool {
	return !pod.daemon && !pod.mirror && !s.isExpendable(pod) && (s.ignored == nil || !s.ignored.Matches(pod.Labels()))
}
