package plan_test

import (
	"fmt"
	"slices"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/bufferkeeper/buffer-keeper/internal/autoscaler"
	"github.com/bufferkeeper/buffer-keeper/internal/inventory"
	"github.com/bufferkeeper/buffer-keeper/internal/plan"
	. "github.com/bufferkeeper/buffer-keeper/internal/plan/fixture"
)

const (
	tick     = time.Minute
	nodeSize = 8000 // Millicores, the only resource of this world.

	// Cluster Autoscaler's defaults.
	unneededTime, unreadyTime, delayAfterAdd, provisionTime = 10 * time.Minute, 20 * time.Minute, 10 * time.Minute, 15 * time.Minute
)

// world is one group with a scheduler, an autoscaler and a cloud, each reduced to what the decision feels of it.
type world struct {
	dice
	in       plan.Input
	machines []*machine
	jobs     []*job
	// faulty clouds deliver slow and broken nodes.
	faulty     bool
	bought     int
	lastBought time.Time
}

type machine struct {
	node   *corev1.Node // Nil until it registers.
	record *inventory.Node
	used   int
	// ordered is true if it was bought for a placeholder alone.
	ordered                        bool
	bought, readyAt, unneededSince time.Time
	ready                          bool
}

type job struct {
	pod    *corev1.Pod
	record *inventory.Pod
	size   int
	on     *machine
	ends   time.Time
	// excluded are the nodes that a placeholder cannot run on.
	placeholder bool
	excluded    []string
}

func newWorld(t *testing.T, seed int, settings string) *world {
	c := &cluster{policy: refilling("nodeSelector: {nodepool: general}, nodeTemplate: {allocatable: {cpu: 8, memory: 32Gi}}, " + settings)}
	return &world{dice: newDice(seed), in: c.input(t)}
}

func (w *world) start(size int, lasts time.Duration) {
	j := &job{pod: Pod("", fmt.Sprintf("cpu=%dm", size)), size: size, ends: w.in.Time.Add(lasts)}
	w.recreate(j)
	w.jobs = append(w.jobs, j)
}

func (w *world) recreate(j *job) {
	j.pod.CreationTimestamp.Time = w.in.Time
	j.bind(nil)
}

func (j *job) bind(m *machine) {
	if j.on != nil {
		j.on.used -= j.size
	}
	if j.on, j.pod.Spec.NodeName = m, ""; m != nil {
		m.used += j.size
		j.pod.Spec.NodeName = m.node.Name
	}
	j.record = inventory.NewPod(j.pod)
}

// end returns how many jobs it ended.
func (w *world) end(over func(*job) bool) (ended int) {
	w.jobs = slices.DeleteFunc(w.jobs, func(j *job) bool {
		if !over(j) {
			return false
		}
		if ended++; j.on != nil {
			j.on.used -= j.size
		}
		return true
	})
	return ended
}

// turn lets a tick pass for all but the keeper.
func (w *world) turn() {
	w.in.Time = w.in.Time.Add(tick)
	w.boot()
	w.scaleDown()
	w.schedule()
	w.scaleUp()
}

func (w *world) boot() {
	for i, m := range w.machines {
		if m.node == nil {
			m.node = Node(fmt.Sprintf("node-%d-%d", m.bought.Unix(), i), NotReady)
			m.node.CreationTimestamp.Time = w.in.Time
		} else if !m.ready && !w.in.Time.Before(m.readyAt) {
			m.ready, m.node.Status.Conditions[0].Status = true, corev1.ConditionTrue
		} else {
			continue
		}
		m.record = inventory.NewNode(m.node)
	}
}

// schedule puts each pending pod on the emptiest node that it fits.
func (w *world) schedule() {
	for _, j := range w.jobs {
		if j.on != nil {
			continue
		}
		var best *machine
		for _, m := range w.machines {
			if m.ready && m.used+j.size <= nodeSize && (best == nil || m.used < best.used) && w.admits(m, j) {
				best = m
			}
		}
		if best != nil {
			j.bind(best)
		}
	}
}

func (w *world) admits(m *machine, j *job) bool {
	return !j.placeholder || !slices.Contains(j.excluded, m.node.Name) &&
		!slices.ContainsFunc(w.jobs, func(other *job) bool { return other.placeholder && other.on == m })
}

// scaleUp buys for the pending pods that the nodes on their way have no room for.
func (w *world) scaleUp() {
	var coming []int
	for _, m := range w.machines {
		if !m.ready && w.in.Time.Sub(m.bought) < provisionTime {
			coming = append(coming, 0)
		}
	}
	onTheirWay, placeholders := len(coming), 0
	for _, j := range w.jobs {
		switch {
		case j.on != nil:
		case j.placeholder:
			placeholders++
		case !firstFit(coming, j.size):
			coming = append(coming, j.size)
		}
	}
	for i := onTheirWay; i < max(len(coming), placeholders); i++ {
		startup := 3 * time.Minute
		if w.faulty && w.oneIn(4) {
			startup = pick(w.dice, 12*time.Minute, 20*time.Minute, 1000*time.Hour)
		}
		w.machines = append(w.machines, &machine{ordered: i >= len(coming), bought: w.in.Time, readyAt: w.in.Time.Add(startup)})
		w.bought, w.lastBought = w.bought+1, w.in.Time
	}
}

func firstFit(used []int, size int) bool {
	i := slices.IndexFunc(used, func(u int) bool { return u+size <= nodeSize })
	if i >= 0 {
		used[i] += size
	}
	return i >= 0
}

// scaleDown removes at most one node that has been unneeded for long enough.
func (w *world) scaleDown() {
	var doomed *machine
	for _, m := range w.machines {
		patience := unreadyTime
		if m.ready {
			patience = unneededTime
		}
		if m.record.Hold() == autoscaler.HeldByUs || 2*m.used > nodeSize || !w.canDrain(m) {
			m.unneededSince = time.Time{}
		} else if m.unneededSince.IsZero() {
			m.unneededSince = w.in.Time
		} else if w.in.Time.Sub(m.unneededSince) >= patience && w.in.Time.Sub(w.lastBought) >= delayAfterAdd {
			doomed = m
		}
	}
	if doomed == nil {
		return
	}
	w.machines = slices.DeleteFunc(w.machines, func(m *machine) bool { return m == doomed })
	w.end(func(j *job) bool { return j.placeholder && j.on == doomed })
	for _, j := range w.jobs {
		if j.on == doomed {
			w.recreate(j)
		}
	}
}

func (w *world) canDrain(drained *machine) bool {
	var used []int
	for _, m := range w.machines {
		if m.ready && m != drained {
			used = append(used, m.used)
		}
	}
	return !slices.ContainsFunc(w.jobs, func(j *job) bool { return j.on == drained && !j.placeholder && !firstFit(used, j.size) })
}

// pass runs the keeper. One that is killed stores its state and writes no placeholder.
func (w *world) pass(killed bool) *plan.Plan {
	w.in.Nodes, w.in.Pods = nil, inventory.NewPods(Records(w.jobs, func(j *job) *inventory.Pod { return j.record }))
	for _, m := range w.machines {
		if m.node != nil {
			w.in.Nodes = append(w.in.Nodes, m.record)
		}
	}
	p := plan.Decide(w.in)
	w.in.State = p.Next
	for _, decided := range p.Nodes {
		if m := w.machineOf(decided); decided.Action != "" {
			annotate(m.node, decided)
			m.record = inventory.NewNode(m.node)
		}
	}
	if killed {
		return p
	}
	w.end(func(j *job) bool { return slices.Contains(p.DeletePlaceholders, j.pod.Name) })
	for _, pod := range p.CreatePlaceholders {
		j := &job{pod: pod, placeholder: true}
		if affinity := pod.Spec.Affinity.NodeAffinity; affinity != nil {
			j.excluded = affinity.RequiredDuringSchedulingIgnoredDuringExecution.NodeSelectorTerms[0].MatchExpressions[0].Values
		}
		w.recreate(j)
		w.jobs = append(w.jobs, j)
	}
	return p
}

func (w *world) machineOf(decided plan.Node) *machine {
	return w.machines[slices.IndexFunc(w.machines, func(m *machine) bool { return m.node != nil && m.node.Name == decided.Name })]
}
