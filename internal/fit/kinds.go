package fit

import (
	"slices"
	"strings"
)

// sortIntoKinds finds the nodes that none of the constraints tells apart. Most groups have
// a handful of kinds, so each pod looks at a few nodes and not at thousands.
func sortIntoKinds(nodes []Node, constraints []*Constraints) (kindOf []int, allowedKinds [][]int, kinds int) {
	var keys []string
	usesName := false
	for _, c := range constraints {
		keys = append(keys, c.LabelKeys...)
		usesName = usesName || c.usesName
	}
	slices.Sort(keys)
	keys = slices.Compact(keys)

	kindOf = make([]int, len(nodes))
	allowedKinds = make([][]int, len(constraints))
	byLooks, byVerdicts := map[string]int{}, map[string]int{}
	for i, node := range nodes {
		looks := looksOf(node, keys, usesName)
		kind, seen := byLooks[looks]
		if !seen {
			verdicts := make([]byte, len(constraints))
			for j, c := range constraints {
				if c.Allow(node.Name, node.Shape) {
					verdicts[j] = 1
				}
			}
			if kind, seen = byVerdicts[string(verdicts)]; !seen {
				kind = len(byVerdicts)
				byVerdicts[string(verdicts)] = kind
				for j, allowed := range verdicts {
					if allowed == 1 {
						allowedKinds[j] = append(allowedKinds[j], kind)
					}
				}
			}
			byLooks[looks] = kind
		}
		kindOf[i] = kind
	}
	return kindOf, allowedKinds, len(byVerdicts)
}

// looksOf spells out all that the constraints can see of a node.
func looksOf(node Node, keys []string, withName bool) string {
	var looks strings.Builder
	if withName {
		looks.WriteString(node.Name)
	}
	for _, key := range keys {
		looks.WriteByte(0)
		if value, found := node.Shape.Labels[key]; found {
			looks.WriteByte('=')
			looks.WriteString(value)
		}
	}
	for _, taint := range node.Shape.Taints {
		looks.WriteString("\x00" + taint.Key + "=" + taint.Value + ":" + string(taint.Effect))
	}
	return looks.String()
}
