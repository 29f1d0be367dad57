package history

import (
	"slices"

	"github.com/bufferkeeper/buffer-keeper/policy"
)

// NodeTemplates returns the entries of a policy's groups with which a saved history replays,
// as CSV holds no nodes. Each size is what the DaemonSets leave free, so the entries are not
// for a cluster's own policy. It returns none if the history knows no nodes.
func (h *History) NodeTemplates() (entries []policy.Group) {
	for _, group := range h.Groups {
		if group.Shape == nil || slices.ContainsFunc(entries, func(entry policy.Group) bool { return entry.Name == group.Pool }) {
			continue
		}
		template := &policy.NodeTemplate{Allocatable: group.Shape.Usable().List()}
		entries = append(entries, policy.Group{Name: group.Pool, Settings: policy.Settings{NodeTemplate: template}})
	}
	return entries
}
