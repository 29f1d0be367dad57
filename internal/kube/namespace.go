package kube

import (
	"os"
	"strings"
)

// DefaultNamespace is where our own objects live, unless we are told or run elsewhere.
const DefaultNamespace = "buffer-keeper"

// PodNamespace is empty outside a pod.
func PodNamespace() string {
	name, _ := os.ReadFile("/var/run/secrets/kubernetes.io/serviceaccount/namespace")
	return strings.TrimSpace(string(name))
}
