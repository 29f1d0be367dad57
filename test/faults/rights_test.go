package faults

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	authorizationv1 "k8s.io/api/authorization/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/bufferkeeper/buffer-keeper/hack/faultproxy"
	"github.com/bufferkeeper/buffer-keeper/test/rig"
)

type right struct {
	verb           faultproxy.Verb
	resource, name string
}

func (r right) String() string { return fmt.Sprintf("cannot %s resource %q", r.verb, r.resource) }

func (r right) takenFrom(rules []rbacv1.PolicyRule) (rest []rbacv1.PolicyRule) {
	for _, rule := range rules {
		if slices.Contains(rule.Resources, r.resource) && (r.name == "" || slices.Contains(rule.ResourceNames, r.name)) {
			rule.Verbs = slices.DeleteFunc(slices.Clone(rule.Verbs), func(verb string) bool { return verb == string(r.verb) })
		}
		if len(rule.Verbs) > 0 {
			rest = append(rest, rule)
		}
	}
	return rest
}

// withdraw takes a right out of the shipped roles, until the test ends.
func (s scene) withdraw(r right) {
	t, ctx, ours := s.T, context.Background(), metav1.ListOptions{LabelSelector: "app.kubernetes.io/name=buffer-keeper"}
	roles, err := s.Client.RbacV1().Roles(rig.Namespace).List(ctx, ours)
	rig.Must(t, err)
	clusterRoles, err := s.Client.RbacV1().ClusterRoles().List(ctx, ours)
	rig.Must(t, err)

	grant := func(allowed bool, edit func([]rbacv1.PolicyRule) []rbacv1.PolicyRule) {
		for _, role := range roles.Items {
			role.Rules, role.ResourceVersion = edit(role.Rules), ""
			_, err := s.Client.RbacV1().Roles(rig.Namespace).Update(ctx, &role, metav1.UpdateOptions{})
			rig.Must(t, err)
		}
		for _, role := range clusterRoles.Items {
			role.Rules, role.ResourceVersion = edit(role.Rules), ""
			_, err := s.Client.RbacV1().ClusterRoles().Update(ctx, &role, metav1.UpdateOptions{})
			rig.Must(t, err)
		}
		s.awaitRight(r, allowed)
	}
	grant(false, r.takenFrom)
	t.Cleanup(func() { grant(true, slices.Clone) })
}

func (s scene) awaitRight(r right, allowed bool) {
	attributes := &authorizationv1.ResourceAttributes{Namespace: rig.Namespace, Verb: string(r.verb), Resource: r.resource, Name: r.name}
	attributes.Group = map[string]string{"leases": "coordination.k8s.io", "poddisruptionbudgets": "policy"}[r.resource]
	rig.Eventually(s.T, func() error {
		review, err := s.Client.AuthorizationV1().SubjectAccessReviews().Create(context.Background(), &authorizationv1.SubjectAccessReview{
			Spec: authorizationv1.SubjectAccessReviewSpec{User: "system:serviceaccount:buffer-keeper:buffer-keeper", ResourceAttributes: attributes},
		}, metav1.CreateOptions{})
		if err == nil && review.Status.Allowed != allowed {
			return fmt.Errorf("%s: allowed is not yet %t", r, allowed)
		}
		return err
	})
}

func TestARightWithdrawn(t *testing.T) {
	c := startCluster(t)
	before, after, both := []string{"web-04", "web-05"}, []string{"web-02", "web-03"}, []string{"web-02", "web-03", "web-04", "web-05"}

	for _, test := range []struct {
		right
		// stored is true if the ConfigMaps exist, so that the pass updates them.
		stored, fails bool
		held          []string
		placeholders  int
	}{
		{right: right{faultproxy.List, "pods", ""}, fails: true, held: before, placeholders: 1},
		{right: right{faultproxy.List, "nodes", ""}, fails: true, held: before, placeholders: 1},
		{right: right{faultproxy.Patch, "nodes", ""}, fails: true, held: before, placeholders: 2},
		{right: right{faultproxy.List, "configmaps", "buffer-keeper-state"}, fails: true, held: both, placeholders: 1},
		{right: right{faultproxy.Create, "configmaps", ""}, fails: true, held: after, placeholders: 1},
		{right: right{faultproxy.Update, "configmaps", "buffer-keeper-state"}, stored: true, fails: true, held: after, placeholders: 1},
		{right: right{faultproxy.Create, "pods", ""}, fails: true, held: after, placeholders: 0},
		{right: right{faultproxy.Delete, "pods", ""}, fails: true, held: after, placeholders: 1},
		{right: right{faultproxy.Get, "configmaps", "buffer-keeper-status"}, held: after, placeholders: 2},
		{right: right{faultproxy.Update, "configmaps", "buffer-keeper-status"}, stored: true, held: after, placeholders: 2},
		{right: right{faultproxy.Create, "events", ""}, held: after, placeholders: 2},
		{right: right{faultproxy.List, "poddisruptionbudgets", ""}, held: after, placeholders: 2},
	} {
		c.run(fmt.Sprint(test.verb, " ", cmp.Or(test.name, test.resource)), func(t *testing.T, s scene) {
			if test.stored {
				s.keepFree(0, 0)
				s.Pass().OK(t)
			}
			s.everyKindOfWrite()
			s.withdraw(test.right)
			result := s.Pass()
			rig.Contains(t, strings.ReplaceAll(result.Stderr, `\"`, `"`), test.String())
			if failed := result.ExitCode != 0; failed != test.fails {
				t.Fatalf("exit code %d\n%s", result.ExitCode, result.Stderr)
			}
			s.WantHeld(test.held...)
			s.wantPlaceholders(test.placeholders)
			s.wantEvents("HoldRefused", 0) // It is not one node's doing, so no other is tried.
		})
	}

	c.run("get nodes", func(t *testing.T, s scene) {
		s.swap()
		missing := right{faultproxy.Get, "nodes", ""}
		s.withdraw(missing)
		s.spoil(toNode("web-02"), conflict)
		s.Pass().Fails(t, missing.String())
		s.WantHeld("web-04")
	})

	c.run("list podtemplates", func(t *testing.T, s scene) {
		s.web()
		s.patchNode("web-04", holdPatch)
		s.SetPolicy("groups: [{name: web, slots: [{name: job, podTemplateRef: {namespace: default, name: job}, replicas: 1}]}]")
		missing := right{faultproxy.List, "podtemplates", ""}
		s.withdraw(missing)
		rig.Contains(t, s.Pass().Stderr, missing.String())
		s.WantHeld("web-04")
	})

	for _, missing := range []right{{faultproxy.List, "poddisruptionbudgets", ""}, {faultproxy.Watch, "poddisruptionbudgets", ""}} {
		c.run("a daemon that cannot "+string(missing.verb)+" budgets seldom asks", func(t *testing.T, s scene) {
			s.swap()
			s.withdraw(missing)
			began, keeper := time.Now(), s.Daemon()
			keeper.AwaitLog(missing.String())
			keeper.AwaitPasses(10)
			s.WantHeld("web-02")
			if lists := len(s.requests(to(faultproxy.List, missing.resource))); lists > 2+int(time.Since(began)/(5*time.Second)) || s.Status().Error != "" {
				t.Errorf("%d lists in %s, and the status %+v", lists, time.Since(began), s.Status())
			}
		})
	}

	c.run("watch", func(t *testing.T, s scene) {
		s.web()
		missing := []right{{faultproxy.Watch, "pods", ""}, {faultproxy.Watch, "nodes", ""}, {faultproxy.Watch, "configmaps", "buffer-keeper-state"}}
		for _, r := range missing {
			s.withdraw(r)
		}
		keeper := s.Daemon()
		for _, r := range missing {
			keeper.AwaitLog(r.String())
		}
		s.load("burst", "web-02", "cpu=7")
		s.AwaitHeld("web-02", "web-03")
		keeper.AwaitPasses(3)
		if warnings := strings.Count(keeper.Log(), "until that right is granted"); warnings != len(missing) {
			t.Fatalf("%d warnings, want one for each right", warnings)
		}
	})

	for _, missing := range []right{{faultproxy.Get, "leases", "buffer-keeper"}, {faultproxy.Create, "leases", ""}} {
		c.run(string(missing.verb)+" leases", func(t *testing.T, s scene) {
			s.web()
			s.withdraw(missing)
			s.replica(longLease...).AwaitLog(fmt.Sprintf(`cannot %s resource \"leases\"`, missing.verb))
			s.wantWrites("nodes", 0)
		})
	}
	c.run("update leases", func(t *testing.T, s scene) {
		s.web()
		s.withdraw(right{faultproxy.Update, "leases", "buffer-keeper"})
		leader := s.replica("--leader-elect-renew-deadline=2s")
		if code := leader.Wait(); code == 0 {
			t.Fatal("exit code 0")
		}
		rig.Contains(t, leader.Log(), `cannot update resource \"leases\"`)
	})
}
