package report

import (
	"io"
	"slices"
	"strings"

	"github.com/bufferkeeper/buffer-keeper/internal/plan"
	"github.com/bufferkeeper/buffer-keeper/internal/plan/warning"
	"github.com/bufferkeeper/buffer-keeper/policy"
)

// Comparison is the plans for several ratios. Its JSON is public.
type Comparison struct {
	Plans []RatioPlan `json:"plans"`
}

// RatioPlan is the plan if every group had that ratio.
type RatioPlan struct {
	Ratio policy.Ratio `json:"ratio"`
	*Document
}

// Add appends the plan for a ratio, which must have been made with a forecast.
func (c *Comparison) Add(ratio policy.Ratio, p *plan.Plan, warnings []warning.Warning) {
	doc := Summarize(p, warnings)
	for i, g := range p.Groups {
		if !g.Short || g.MissingNodes > 0 {
			doc.Groups[i].MissingNodes, doc.Groups[i].MissingCostPerHour = &g.MissingNodes, costOf(g.MissingNodes, g.NewNodePrice)
		}
	}
	c.Plans = append(c.Plans, RatioPlan{ratio, doc})
}

// Print writes each group's outcomes side by side.
func (c *Comparison) Print(w io.Writer) error {
	ratios := table{header: "GROUP,RATIO,KEPT,ADD,EXTRA,COST/H,FREE AFTER,RESULT,MISSING,MISSING COST/H"}
	for _, each := range c.Plans {
		for _, g := range each.Groups {
			var free []string
			for _, r := range g.Resources {
				free = append(free, string(r.Name)+"="+amount(r.Name, r.FreeAfter))
			}
			missing := "unknown"
			if g.MissingNodes != nil {
				missing = count(*g.MissingNodes)
			}
			ratios.add(g.Name, each.Ratio.String(), count(g.Kept), count(g.AddNodes), count(g.ExtraNodes), money(g.ExtraCostPerHour),
				strings.Join(free, ","), string(g.Result), missing, money(g.MissingCostPerHour))
		}
	}
	slices.SortStableFunc(ratios.rows, func(a, b []string) int { return strings.Compare(a[0], b[0]) })
	return printTables(w, ratios)
}
