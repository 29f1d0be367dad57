// Package faults runs the real binary against a real API server, through a proxy that spoils its requests.
package faults

import (
	"fmt"
	"slices"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"

	"github.com/bufferkeeper/buffer-keeper/hack/controlplane"
	"github.com/bufferkeeper/buffer-keeper/test/rig"
)

func TestMain(m *testing.M) { rig.Main(m) }

// cluster is one control plane, for subtests that run one after the other.
type cluster struct {
	t       *testing.T
	shared  *rig.Rig
	account *rest.Config
}

func startCluster(t *testing.T, etcdFlags ...string) cluster {
	t.Parallel()
	shared := rig.Start(t, rig.Options{Options: controlplane.Options{EtcdFlags: etcdFlags}, Components: []string{"refill", "slot-references"}})
	account, err := shared.ServiceAccountConfig(t.Context(), rig.Namespace, rig.Namespace)
	rig.Must(t, err)
	return cluster{t, shared, account}
}

// scene is a subtest's use of a cluster: it starts empty, with a proxy of its own.
type scene struct {
	*rig.Rig
	account *rest.Config
}

func (c cluster) run(name string, test func(t *testing.T, s scene)) {
	c.t.Run(name, func(t *testing.T) {
		s := scene{new(*c.shared), c.account}
		s.T = t
		s.Proxy, s.KeeperKubeconfig = s.Proxied(c.account)
		s.clear()
		test(t, s)
	})
}

// another is the same scene for a second keeper, behind its own proxy.
func (s scene) another() scene {
	s.Rig = new(*s.Rig)
	s.Proxy, s.KeeperKubeconfig = s.Proxied(s.account)
	return s
}

func (s scene) clear() {
	ctx, core, now, all := s.T.Context(), s.Client.CoreV1(), *metav1.NewDeleteOptions(0), metav1.ListOptions{}
	rig.Must(s.T, core.Nodes().DeleteCollection(ctx, now, all))
	rig.Must(s.T, s.Client.CoordinationV1().Leases(rig.Namespace).DeleteCollection(ctx, now, all))
	for _, namespace := range []string{metav1.NamespaceDefault, rig.Namespace} {
		rig.Must(s.T, core.Pods(namespace).DeleteCollection(ctx, now, all))
		rig.Must(s.T, core.Events(namespace).DeleteCollection(ctx, now, all))
		rig.Must(s.T, core.ConfigMaps(namespace).DeleteCollection(ctx, now, all))
	}
}

func (s scene) placeholderNames() (names []string) {
	for _, pod := range s.Placeholders() {
		names = append(names, pod.Name)
	}
	return names
}

func (s scene) checkPlaceholders(want int) error {
	if names := s.placeholderNames(); len(names) != want {
		return fmt.Errorf("placeholders: %v, want %d", names, want)
	}
	return nil
}

func (s scene) wantPlaceholders(count int) {
	s.T.Helper()
	rig.Must(s.T, s.checkPlaceholders(count))
}

func (s scene) awaitPlaceholders(count int) {
	s.T.Helper()
	rig.Eventually(s.T, func() error { return s.checkPlaceholders(count) })
}

// wantWrites counts the keeper's write requests to a resource, whatever became of them.
func (s scene) wantWrites(resource string, count int) {
	s.T.Helper()
	if writes := s.Writes(resource); len(writes) != count {
		s.T.Fatalf("writes to %s: %v, want %d", resource, writes, count)
	}
}

func (s scene) wantEvents(reason string, count int) []corev1.Event {
	s.T.Helper()
	events := s.Events(reason)
	if len(events) != count {
		s.T.Fatalf("%s events: %v, want %d", reason, events, count)
	}
	return events
}

func wantEqual[T comparable](t *testing.T, what string, got, want []T) {
	t.Helper()
	if !slices.Equal(got, want) {
		t.Fatalf("%s: %v, want %v", what, got, want)
	}
}

// inBothModes runs a test with single passes, and with a daemon. The pass that it is given returns
// once the keeper has acted on all that has happened.
func (c cluster) inBothModes(name string, test func(t *testing.T, s scene, pass func())) {
	c.run(name+"/single passes", func(t *testing.T, s scene) {
		test(t, s, func() {
			if result := s.Pass(); result.ExitCode != 0 && s.Status().Error == "" {
				t.Fatalf("the pass failed, and the status does not say so:\n%s", result.Stderr)
			}
		})
	})
	c.run(name+"/daemon", func(t *testing.T, s scene) {
		var keeper *rig.Daemon
		test(t, s, func() {
			if keeper == nil {
				keeper = s.Daemon()
			}
			keeper.AwaitPasses(3)
		})
	})
}

func awaitProbe(t *testing.T, keeper *rig.Daemon, path string, want int) {
	t.Helper()
	rig.Eventually(t, func() error {
		if code, body := keeper.Get(path); code != want {
			return fmt.Errorf("%s: %d %s, want %d", path, code, body, want)
		}
		return nil
	})
}
