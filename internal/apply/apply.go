// Package apply makes every write that a plan calls for: state, holds and placeholders.
package apply

import (
	"context"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/bufferkeeper/buffer-keeper/internal/kube"
	"github.com/bufferkeeper/buffer-keeper/internal/plan"
	"github.com/bufferkeeper/buffer-keeper/internal/snapshot"
)

// The warnings of a pass that writes.
const (
	HoldRefused        plan.WarningReason = "HoldRefused"
	HoldErased         plan.WarningReason = "HoldErased"
	PlaceholderRefused plan.WarningReason = "PlaceholderRefused"
	NoNamespace        plan.WarningReason = "NoNamespace"
)

// Outcome is what was written, or in a dry run what would have been.
type Outcome struct {
	Nodes            []plan.Node
	Created, Deleted []string
	Orders           []plan.OrderEvent
	Warnings         []plan.Warning
	Errors           []error
	// NodeVersion is the resource version of the last write to a node.
	NodeVersion string
}

func (o *Outcome) warn(reason plan.WarningReason, subject, message string) {
	o.Warnings = append(o.Warnings, plan.Warning{Reason: reason, Subject: subject, Message: message})
}

// Applier remembers, between passes, the nodes that resist a hold. Its methods must not overlap.
type Applier struct {
	client    *kube.Client
	namespace string
	dryRun    bool
	resisting resistance
}

// New returns an Applier whose own objects live in namespace.
func New(client *kube.Client, namespace string, dryRun bool) *Applier {
	return &Applier{client: client, namespace: namespace, dryRun: dryRun, resisting: newResistance()}
}

// Refusing returns the nodes that turned a hold down lately.
func (a *Applier) Refusing() sets.Set[string] { return a.resisting.refusing(time.Now()) }

// Writes is true if applying the plan would write anything.
func Writes(view *snapshot.View, p *plan.Plan) bool {
	changed, _ := nextState(view, p)
	return changed != nil || len(p.CreatePlaceholders)+len(p.DeletePlaceholders)+len(nodesFor(p, plan.Hold, plan.Release, plan.Unmark)) > 0
}

// Apply adds to out. Its order makes it safe to be killed between any two writes:
// an order is stored before its placeholders exist, and new holds come before releases.
func (a *Applier) Apply(ctx context.Context, view *snapshot.View, p *plan.Plan, out *Outcome) {
	stored := a.store(ctx, view, p, out)
	unheld := a.hold(ctx, nodesFor(p, plan.Hold), out)
	if stored == overtaken {
		return
	}
	var releases []plan.Node
	for _, node := range nodesFor(p, plan.Release, plan.Unmark) {
		if node.Action == plan.Unmark || !unheld.Has(node.Group) {
			releases = append(releases, node)
		}
	}
	a.release(ctx, releases, out)
	if stored == current {
		out.Orders = append(out.Orders, p.OrderEvents...)
		a.placeholders(ctx, p.DeletePlaceholders, p.CreatePlaceholders, out)
	}
}

func nodesFor(p *plan.Plan, actions ...plan.Action) (nodes []plan.Node) {
	for i := range p.Nodes {
		if slices.Contains(actions, p.Nodes[i].Action) {
			nodes = append(nodes, p.Nodes[i])
		}
	}
	return nodes
}
