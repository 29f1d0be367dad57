package faultproxy

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/kubernetes"

	"github.com/bufferkeeper/buffer-keeper/hack/controlplane"
)

func TestDescribe(t *testing.T) {
	for line, want := range map[string]string{
		"GET /version":                                  "get||||",
		"GET /apis/apps/v1":                             "get||||",
		"GET /api/v1/pods?limit=500":                    "list|pods|||",
		"GET /api/v1/nodes?watch=true":                  "watch|nodes|||",
		"PATCH /api/v1/nodes/a":                         "patch|nodes|||a",
		"GET /api/v1/namespaces/n":                      "get|namespaces|||n",
		"PUT /api/v1/namespaces/n/finalize":             "update|namespaces|finalize||n",
		"POST /api/v1/namespaces/n/pods":                "create|pods||n|",
		"DELETE /api/v1/namespaces/n/pods":              "deletecollection|pods||n|",
		"DELETE /api/v1/namespaces/n/pods/p":            "delete|pods||n|p",
		"PUT /apis/batch/v1/namespaces/n/jobs/j/status": "update|jobs|status|n|j",
	} {
		method, target, _ := strings.Cut(line, " ")
		r := describe(httptest.NewRequest(method, target, nil))
		if got := strings.Join([]string{string(r.Verb), r.Resource, r.Subresource, r.Namespace, r.Name}, "|"); got != want {
			t.Errorf("%s: got %s, want %s", line, got, want)
		}
	}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// expect waits for the event of a node, or for "end" or "silence".
func expect(t *testing.T, w watch.Interface, want string) {
	t.Helper()
	patience := time.Minute
	if want == "silence" {
		patience = 300 * time.Millisecond
	}
	got := "silence"
	select {
	case event, open := <-w.ResultChan():
		got = string(event.Type)
		if node, ok := event.Object.(*corev1.Node); ok {
			got = node.Name
		} else if !open {
			got = "end"
		}
	case <-time.After(patience):
	}
	if got != want {
		t.Fatalf("the watch gave %s, want %s", got, want)
	}
}

func TestProxy(t *testing.T) {
	ctx := t.Context()
	cluster, err := controlplane.Start(ctx, controlplane.Options{})
	must(t, err)
	t.Cleanup(cluster.Stop)
	proxy := Start(cluster.Config)
	t.Cleanup(proxy.Close)
	nodes := kubernetes.NewForConfigOrDie(proxy.Config()).CoreV1().Nodes()

	create := func(t *testing.T, name string) {
		_, err := nodes.Create(ctx, controlplane.Node(name, nil, nil), metav1.CreateOptions{})
		must(t, err)
	}
	watchNode := func(t *testing.T, name string, seconds int64) watch.Interface {
		w, err := nodes.Watch(ctx, metav1.ListOptions{FieldSelector: "metadata.name=" + name, ResourceVersion: "0", TimeoutSeconds: &seconds})
		must(t, err)
		return w
	}

	t.Run("the caller's token counts", func(t *testing.T) {
		config := proxy.Config()
		config.BearerToken = ""
		_, err := kubernetes.NewForConfigOrDie(config).CoreV1().Nodes().List(ctx, metav1.ListOptions{})
		if !apierrors.IsForbidden(err) {
			t.Errorf("with no token: got %v, want forbidden", err)
		}
	})

	t.Run("a fault answers until it is cleared", func(t *testing.T) {
		before := len(proxy.Requests())
		proxy.SetFault(func(_ Request, w http.ResponseWriter, _ *http.Request, _ http.Handler) {
			proxy.SetFault(nil)
			WriteStatus(w, apierrors.NewTooManyRequests("busy", 1))
		})
		create(t, "retried")
		got := proxy.Requests()[before:]
		if len(got) != 2 || !got[1].IsWrite() || got[1].Time.Sub(got[0].Time) < time.Second {
			t.Errorf("got %+v, want two writes a second apart", got)
		}
	})

	t.Run("a cut ends open watches only", func(t *testing.T) {
		open := watchNode(t, "cut", 600)
		proxy.CutWatches()
		expect(t, open, "end")
		later := watchNode(t, "cut", 600)
		create(t, "cut")
		expect(t, later, "cut")
	})

	t.Run("a stall holds back events and the end", func(t *testing.T) {
		open := watchNode(t, "stalled", 600)
		proxy.StallWatches(true)
		brief := watchNode(t, "absent", 1)
		create(t, "stalled")
		time.Sleep(1500 * time.Millisecond)
		expect(t, open, "silence")
		expect(t, brief, "silence")
		proxy.StallWatches(false)
		expect(t, open, "stalled")
		expect(t, brief, "end")
	})

	t.Run("Close does not wait for a stall", func(t *testing.T) {
		open := watchNode(t, "absent", 600)
		proxy.StallWatches(true)
		proxy.Close()
		select {
		case <-open.ResultChan():
		case <-time.After(time.Minute):
			t.Error("the watch outlived the proxy")
		}
	})
}

// The server refuses without reading the body, which races with the client sending it.
func TestAnEarlyRefusalGetsThrough(t *testing.T) {
	cluster, err := controlplane.Start(t.Context(), controlplane.Options{})
	must(t, err)
	t.Cleanup(cluster.Stop)
	_, err = cluster.Kubectl(t.Context(), "", "create", "serviceaccount", "nobody")
	must(t, err)
	nobody, err := cluster.ServiceAccountConfig(t.Context(), metav1.NamespaceDefault, "nobody")
	must(t, err)
	proxy := Start(nobody)
	t.Cleanup(proxy.Close)
	config := proxy.Config()
	config.QPS, config.Timeout = -1, 30*time.Second

	large := &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Name: "large"}, Data: map[string]string{"text": strings.Repeat("x", 2<<20)}}
	configMaps := kubernetes.NewForConfigOrDie(config).CoreV1().ConfigMaps(metav1.NamespaceDefault)
	for range 20 {
		if _, err := configMaps.Create(t.Context(), large, metav1.CreateOptions{}); !apierrors.IsForbidden(err) {
			t.Fatalf("got %v", err)
		}
	}
}
