package refill

import (
	"fmt"
	"slices"

	"github.com/bufferkeeper/buffer-keeper/internal/plan/keep"
	"github.com/bufferkeeper/buffer-keeper/internal/plan/targets"
	"github.com/bufferkeeper/buffer-keeper/internal/plan/verdict"
	"github.com/bufferkeeper/buffer-keeper/internal/words"
)

// orderAhead finds what a group will lack once its pending pods run, so that their nodes and the buffer come in one scale-up.
// A placeholder requests nothing, and would share a node that is bought for those pods: so it asks for those nodes too.
func orderAhead(c *keep.Choice, spent Spent) (need Need, found bool) {
	step := int(*c.Settings.MaxRefillStep)
	future, forPods := c.Future(step - 1)
	if future == nil {
		return need, false
	}
	forBuffer := assess(c.Instead(future), spent, step-forPods).Nodes
	if len(forBuffer) == 0 {
		return need, false
	}
	nodes := slices.Concat(forBuffer, slices.Repeat([]*targets.Node{c.Imagine()}, forPods))
	message := "ordering " + words.Plural(len(nodes), "node")
	if forPods > 0 {
		message += fmt.Sprintf(", of which pending pods need %d", forPods)
	}
	return Need{verdict.Of(verdict.Ordering, message), nodes}, true
}
