// Package apply makes every write that a plan calls for: state, holds and placeholders.
package apply

import (
	"context"
	"errors"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/bufferkeeper/buffer-keeper/internal/kube"
	"github.com/bufferkeeper/buffer-keeper/internal/plan"
	"github.com/bufferkeeper/buffer-keeper/internal/snapshot"
	"github.com/bufferkeeper/buffer-keeper/internal/state"
)

// The warnings of a pass that writes.
const (
	HoldRefused        plan.WarningReason = "HoldRefused"
	HoldErased         plan.WarningReason = "HoldErased"
	PlaceholderRefused plan.WarningReason = "PlaceholderRefused"
	NoNamespace        plan.WarningReason = "NoNamespace"
)

const (
	// planLifetime is how long after the reading of its view a plan may still release or order.
	planLifetime = 2 * time.Minute
	// A plan's age is checked again after so many releases.
	releasesPerCheck = 100
)

var (
	errOvertaken = errors.New("someone else wrote ConfigMap " + state.Name + " first")
	errTooOld    = errors.New("the writes took so long that the view is too old to release or order by")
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

// warn and fail drop repeats, as one pass may apply several plans.
func (o *Outcome) warn(reason plan.WarningReason, subject, message string) {
	if warning := (plan.Warning{Reason: reason, Subject: subject, Message: message}); !slices.Contains(o.Warnings, warning) {
		o.Warnings = append(o.Warnings, warning)
	}
}

func (o *Outcome) fail(err error) {
	if !slices.ContainsFunc(o.Errors, func(known error) bool { return known.Error() == err.Error() }) {
		o.Errors = append(o.Errors, err)
	}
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

// Work is a plan, sorted into its writes.
type Work struct {
	View *snapshot.View
	Plan *plan.Plan

	// state is nil if the stored one needs no write.
	state           *corev1.ConfigMap
	stateErr        error
	holds, releases []plan.Node
}

// NewWork is for a plan that was made from that view.
func NewWork(view *snapshot.View, p *plan.Plan) *Work {
	w := &Work{View: view, Plan: p}
	w.state, w.stateErr = nextState(view, p)
	for i := range p.Nodes {
		switch p.Nodes[i].Action {
		case plan.Hold:
			w.holds = append(w.holds, p.Nodes[i])
		case plan.Release, plan.Unmark:
			w.releases = append(w.releases, p.Nodes[i])
		}
	}
	return w
}

// Writes is true if applying it would write anything.
func (w *Work) Writes() bool {
	return w.state != nil || len(w.holds)+len(w.releases)+len(w.Plan.CreatePlaceholders)+len(w.Plan.DeletePlaceholders) > 0
}

// Apply adds to out. Its order makes it safe to be killed between any two writes:
// an order is stored before its placeholders exist, and new holds come before releases.
// It returns why the plan is outdated, if a new one could get further. Failures go to out.
func (a *Applier) Apply(ctx context.Context, w *Work, out *Outcome) (outdated error) {
	p, stored := w.Plan, a.store(ctx, w, out)
	unheld, outdated := a.hold(ctx, w.holds, out)
	if stored == overtaken {
		return errOvertaken
	}
	if stored == current {
		out.Orders = append(out.Orders, p.OrderEvents...)
	}

	tooOld := func() bool { return a.client.Now().Sub(w.View.Time) > planLifetime }
	releases := slices.DeleteFunc(slices.Clone(w.releases), func(node plan.Node) bool {
		return node.Action == plan.Release && unheld.Has(node.Group)
	})
	for batch := range slices.Chunk(releases, releasesPerCheck) {
		if tooOld() {
			return errTooOld
		}
		a.release(ctx, batch, out)
	}

	switch {
	case stored != current && !p.Paused: // The switch must stop the buying even while the state cannot be written.
	case len(p.CreatePlaceholders) > 0 && tooOld():
		return errTooOld
	default:
		a.placeholders(ctx, p.DeletePlaceholders, p.CreatePlaceholders, out)
	}
	return outdated
}
