package report

import (
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/bufferkeeper/buffer-keeper/internal/plan/warning"
	"github.com/bufferkeeper/buffer-keeper/policy"
)

// PrintGroups writes the tables by group.
func (d *Document) PrintGroups(w io.Writer) error {
	groups := table{header: "GROUP,NODES,KEPT,HELD,ADD,EXTRA,COST/H,LARGEST POD,RESULT"}
	resources := table{header: "GROUP,RESOURCE,FREE NOW,FREE AFTER,TARGET,BUFFER,STRANDED,REMOVABLE"}
	slots := table{header: "GROUP,SLOT,WANTED,AVAILABLE"}
	notes := table{header: "GROUP,NOTE"}
	for _, g := range d.Groups {
		groups.add(g.Name, count(g.size()), count(g.Kept), count(g.Held), count(g.AddNodes), count(g.ExtraNodes),
			money(g.ExtraCostPerHour), g.largestPod(), string(g.Result))
		for _, r := range g.Resources {
			row := []string{g.Name, string(r.Name)}
			for _, value := range []float64{r.FreeNow, r.FreeAfter, r.Target, r.Buffer, r.Stranded, r.Removable} {
				row = append(row, amount(r.Name, value))
			}
			resources.add(row...)
		}
		for _, s := range g.Slots {
			slots.add(g.Name, s.Name, count(s.Wanted), count(s.Available))
		}
		if g.Message != "" {
			notes.add(g.Name, g.Message)
		}
	}
	buffers := table{header: "CAPACITYBUFFER,GROUP,WANTED,REASON,MESSAGE"}
	for _, b := range d.Buffers {
		buffers.add(b.Namespace+"/"+b.Name, b.Group, count(b.Wanted), string(b.Reason), b.Message)
	}
	if len(d.Groups) == 0 {
		fmt.Fprintln(w, "No node groups found.")
	}
	return printTables(w, groups, resources, slots, buffers, notes)
}

// PrintNodes writes the table of nodes.
func (d *Document) PrintNodes(w io.Writer) error {
	nodes := table{header: "NODE,GROUP,STATE,UTILIZATION,KEPT,HELD,CHANGE,REASON"}
	for _, n := range d.Nodes {
		used := none
		if n.State != "" {
			used = fmt.Sprintf("%.0f%%", 100*n.Utilization)
		}
		nodes.add(n.Name, n.Group, string(n.State), used, yesNo(n.Kept), yesNo(n.Held), string(n.Action), string(n.Reason))
	}
	return printTables(w, nodes)
}

// PrintWarnings writes a line for each.
func PrintWarnings(w io.Writer, warnings []warning.Warning) {
	for _, each := range warnings {
		fmt.Fprintln(w, "Warning:", Printable(each.Message))
	}
}

// Comparison is the plans for several ratios. Its JSON is public.
type Comparison struct {
	Plans []RatioPlan `json:"plans"`
}

// RatioPlan is the plan if every group had that ratio.
type RatioPlan struct {
	Ratio policy.Ratio `json:"ratio"`
	*Document
}

// Print writes each group's outcomes side by side.
func (c Comparison) Print(w io.Writer) error {
	ratios := table{header: "GROUP,RATIO,KEPT,ADD,EXTRA,COST/H,FREE AFTER,RESULT"}
	for _, each := range c.Plans {
		for _, g := range each.Groups {
			var free []string
			for _, r := range g.Resources {
				free = append(free, string(r.Name)+"="+amount(r.Name, r.FreeAfter))
			}
			ratios.add(g.Name, each.Ratio.String(), count(g.Kept), count(g.AddNodes), count(g.ExtraNodes), money(g.ExtraCostPerHour), strings.Join(free, ","), string(g.Result))
		}
	}
	slices.SortStableFunc(ratios.rows, func(a, b []string) int { return strings.Compare(a[0], b[0]) })
	return printTables(w, ratios)
}

func (g Group) size() (nodes int) {
	for _, n := range g.Nodes {
		nodes += n
	}
	return nodes
}

func (g Group) largestPod() string {
	var parts []string
	for _, name := range slices.Sorted(maps.Keys(g.LargestPod)) {
		parts = append(parts, string(name)+"="+amount(name, g.LargestPod[name]))
	}
	return strings.Join(parts, ",")
}
