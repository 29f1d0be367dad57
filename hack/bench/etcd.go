package main

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/serializer/protobuf"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/kubernetes/scheme"
)

// etcd accepts at most 128 operations in a transaction.
const operationsPerTransaction = 100

// etcd writes past the API server, which serves the objects all the same. Creating them would take most of a run's time.
type etcd struct{ client *http.Client }

func dialEtcd(socket string) etcd {
	return etcd{&http.Client{Transport: &http.Transport{DialContext: func(ctx context.Context, _, _ string) (net.Conn, error) {
		return new(net.Dialer).DialContext(ctx, "unix", socket)
	}}}}
}

// operation is a part of a transaction, as etcd's JSON gateway takes it.
type operation struct {
	Put    *keyValue `json:"request_put,omitempty"`
	Delete *keyValue `json:"request_delete_range,omitempty"`
}

type keyValue struct {
	Key   []byte `json:"key"`
	Value []byte `json:"value,omitempty"`
}

var storageEncoder = protobuf.NewSerializer(scheme.Scheme, scheme.Scheme)

func podKey(pod *corev1.Pod) string { return "/registry/pods/" + pod.Namespace + "/" + pod.Name }

func putPod(pod *corev1.Pod) operation { return put(podKey(pod), &pod.ObjectMeta, pod) }

func deletePod(pod *corev1.Pod) operation {
	return operation{Delete: &keyValue{Key: []byte(podKey(pod))}}
}

func putNode(node *corev1.Node) operation {
	return put("/registry/minions/"+node.Name, &node.ObjectMeta, node)
}

var anHourAgo = metav1.NewTime(time.Now().Add(-time.Hour))

func put(key string, meta *metav1.ObjectMeta, object runtime.Object) operation {
	meta.UID, meta.CreationTimestamp = types.UID(hash(key, 0)[:36]), anHourAgo
	encoded, _ := runtime.Encode(storageEncoder, object) // Nodes and pods always encode.
	return operation{Put: &keyValue{[]byte(key), encoded}}
}

func (e etcd) commit(ctx context.Context, operations ...operation) error {
	body, err := json.Marshal(map[string][]operation{"success": operations})
	if err != nil {
		return err
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, "http://localhost/v3/kv/txn", bytes.NewReader(body))
	if err != nil {
		return err
	}
	response, err := e.client.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	answer, err := io.ReadAll(response.Body)
	if response.StatusCode != http.StatusOK {
		return fmt.Errorf("writing to etcd: %s: %s", response.Status, answer)
	}
	return err
}

// commitAll commits the operations 0 to count-1 in order.
func (e etcd) commitAll(ctx context.Context, count int, operationAt func(int) operation) error {
	var batch []operation
	for i := range count {
		if batch = append(batch, operationAt(i)); len(batch) == operationsPerTransaction || i == count-1 {
			if err := e.commit(ctx, batch...); err != nil {
				return err
			}
			batch = nil
		}
	}
	return nil
}
