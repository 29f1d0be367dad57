package fit

import (
	"cmp"
	"encoding/binary"
	"slices"

	"github.com/bufferkeeper/buffer-keeper/internal/inventory"
)

// movers are pods that may have to move, and that no node tells apart. Replicas make
// these far fewer than pods.
type movers struct {
	need        []int64
	gpus        int64
	constraints int
	bars        []int   // The slots that cannot share a node with them.
	from        []int32 // The node of each, until they are sorted.
}

// appendKey appends what is equal for pods that move alike.
func (m *movers) appendKey(key []byte) []byte {
	key = binary.AppendUvarint(binary.AppendVarint(key, m.gpus), uint64(m.constraints))
	for _, amount := range m.need {
		key = binary.AppendVarint(key, amount)
	}
	for _, s := range m.bars {
		key = binary.AppendUvarint(key, uint64(s))
	}
	return key
}

// addPods finds the movers, and the nodes that each slot is barred from.
func (p *Packing) addPods(nodes []Node, slots []Slot, storage *Storage, indexOf func(inventory.Placement) int) {
	var picky []int
	for s := range slots {
		if slots[s].isPicky() {
			picky = append(picky, s)
		}
	}
	p.barred = make([]bool, len(slots)*len(nodes))
	byKey := map[string]*movers{}
	one := movers{need: make([]int64, p.width)}
	var key []byte
	var pods []inventory.Pod
	for n, node := range nodes {
		for _, s := range picky {
			p.barred[s*len(nodes)+n] = portsClash(slots[s].Pod.HostPorts(), node.Shape.HostPorts)
		}
		if !node.Movable && picky == nil {
			continue
		}
		// A loop that only copies lets the processor fetch many pods at a time.
		pods = pods[:0]
		for _, pod := range node.Pods {
			pods = append(pods, *pod)
		}
		for i := range pods {
			pod := &pods[i]
			one.bars = one.bars[:0]
			for _, s := range picky {
				if slots[s].shuns(pod) {
					p.barred[s*len(nodes)+n] = true
					one.bars = append(one.bars, s)
				}
			}
			if !node.Movable {
				continue
			}
			p.fillNeed(one.need, pod.Requests)
			p.addVolumes(one.need, pod, storage)
			one.gpus, one.constraints = pod.Requests.GPUCount(), indexOf(pod.Placement)
			key = one.appendKey(key[:0])
			twins := byKey[string(key)]
			if twins == nil {
				twins = &movers{need: slices.Clone(one.need), gpus: one.gpus, constraints: one.constraints, bars: slices.Clone(one.bars)}
				byKey[string(key)], p.movers = twins, append(p.movers, twins)
			}
			twins.from = append(twins.from, int32(n))
		}
	}
}

func (p *Packing) addVolumes(need []int64, pod *inventory.Pod, storage *Storage) {
	if len(p.drivers) == 0 {
		return
	}
	for _, volume := range storage.volumesOf(pod) {
		if d := slices.Index(p.drivers, volume.driver); d >= 0 {
			need[len(p.resources)+d]++
		}
	}
}

// sortMovers puts the largest first, and of equals those with the least choice. Movers that
// tie in everything act alike, so the order of the pods cannot matter.
func (p *Packing) sortMovers() {
	slices.SortFunc(p.movers, func(a, b *movers) int {
		if bySize := cmp.Or(cmp.Compare(b.gpus, a.gpus), slices.Compare(b.need, a.need)); bySize != 0 {
			return bySize
		}
		kindsA, kindsB := p.allowed[a.constraints], p.allowed[b.constraints]
		return cmp.Or(cmp.Compare(len(kindsA), len(kindsB)), slices.Compare(kindsA, kindsB), slices.Compare(a.bars, b.bars))
	})
	count := 0
	for _, m := range p.movers {
		count += len(m.from)
	}
	all := make([]int32, 0, count)
	p.origins = make([][]int32, len(p.movers))
	for i, m := range p.movers {
		all = append(all, m.from...)
		p.origins[i], m.from = all[len(all)-len(m.from):], nil
	}
}
