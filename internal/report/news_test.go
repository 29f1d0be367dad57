package report

import (
	"fmt"
	"strings"
	"testing"

	"github.com/bufferkeeper/buffer-keeper/internal/apply"
	"github.com/bufferkeeper/buffer-keeper/internal/inventory"
	"github.com/bufferkeeper/buffer-keeper/internal/plan"
)

// reasons marks the notices that become events with a star.
func reasons(news []notice) string {
	var words []string
	for _, n := range news {
		if n.logOnly {
			words = append(words, n.reason)
		} else {
			words = append(words, n.reason+"*")
		}
	}
	return strings.Join(words, " ")
}

func TestOnlyChangesAreNews(t *testing.T) {
	passed := func(result plan.Result, warnings ...plan.Warning) Status {
		return Status{Result: Succeeded, Plan: &Document{Groups: []Group{{Name: "web", Result: result}}, Warnings: warnings}}
	}
	failed := func(cause string, last Status) Status {
		return Status{Result: ReadFailed, Error: cause, Plan: last.Plan}
	}
	typo := plan.Warning{Reason: plan.EmptyGroup, Subject: "wbe", Message: "one"}
	reworded := plan.Warning{Reason: plan.EmptyGroup, Subject: "wbe", Message: "two"}
	rejected := func(message string) plan.Warning { return plan.Warning{Reason: PolicyRejected, Message: message} }

	for _, tc := range []struct {
		name        string
		before, now Status
		want        string
	}{
		{"the first pass", Status{}, passed(plan.Short, typo), "Succeeded EmptyGroup* Short*"},
		{"the same again", passed(plan.Short, typo), passed(plan.Short, typo), ""},
		{"trouble ends", passed(plan.Short), passed(plan.Holding), "Holding"},
		{"a warning is reworded", passed(plan.Holding, typo), passed(plan.Holding, reworded), ""},
		{"a second bad edit of the policy", passed(plan.Holding, rejected("one")), passed(plan.Holding, rejected("two")), "PolicyRejected*"},
		{"a first read fails, with no plan", Status{}, failed("away", Status{}), "ReadFailed*"},
		{"a first read fails, beside an earlier keeper's plan", Status{}, failed("away", passed(plan.Short, typo)), "ReadFailed*"},
		{"it fails for another cause", failed("away", Status{}), failed("slow", Status{}), "ReadFailed"},
		{"reads work again", failed("away", passed(plan.Short)), passed(plan.Short), "Succeeded"},
	} {
		if got := reasons(statusNews(tc.before, tc.now)); got != tc.want {
			t.Errorf("%s: got %q, want %q", tc.name, got, tc.want)
		}
	}
}

func TestEveryHoldIsLoggedAndOnlyTheFirstBecomeEvents(t *testing.T) {
	var outcome apply.Outcome
	for i := range 250 {
		outcome.Nodes = append(outcome.Nodes, plan.Node{Node: &inventory.Node{Name: fmt.Sprint(i)}, Action: plan.Hold})
	}
	outcome.Orders = []plan.OrderEvent{{Group: "web", Outcome: plan.TimedOut}}
	want := strings.Repeat("BufferHeld* ", 100) + strings.Repeat("BufferHeld ", 150) + "OrderTimedOut*"
	if got := reasons(writeNews(&Pass{Outcome: outcome})); got != want {
		t.Fatalf("got %s", got)
	}
}
