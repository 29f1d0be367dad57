package main

import (
	"context"
	"fmt"
	"os"
	"slices"

	"github.com/bufferkeeper/buffer-keeper/hack/controlplane"
	"github.com/bufferkeeper/buffer-keeper/hack/faultproxy"
	"github.com/bufferkeeper/buffer-keeper/internal/kube"
)

// peerPolicy makes the descheduler do the work that is most like ours, and evict nothing.
const peerPolicy = `apiVersion: descheduler/v1alpha2
kind: DeschedulerPolicy
profiles:
- name: stock
  pluginConfig:
  - name: LowNodeUtilization
    args: {thresholds: {cpu: 1, memory: 1}, targetThresholds: {cpu: 99, memory: 99}}
  plugins:
    balance: {enabled: [LowNodeUtilization]}
`

// scene is the filled cluster. Both programs reach it through the same proxy.
type scene struct {
	*bench
	proxy      *faultproxy.Proxy
	kubeconfig string
	peerUsage  usage
}

func (b *bench) onCluster(ctx context.Context) error {
	cluster, err := controlplane.Start(ctx, controlplane.Options{Env: []string{"GOMEMLIMIT=" + b.serverMemory}})
	if err != nil {
		return err
	}
	defer cluster.Stop()
	if err := b.fill(ctx, cluster); err != nil {
		return err
	}
	s := &scene{bench: b, proxy: faultproxy.Start(cluster.Config)}
	defer s.proxy.Close()
	if s.kubeconfig, err = cluster.WriteKubeconfig(s.proxy.Config()); err != nil {
		return err
	}
	for _, step := range []func(context.Context) error{s.descheduler, s.firstPass, s.singlePass, s.daemon} {
		if err := step(ctx); err != nil {
			return err
		}
	}
	return nil
}

func (s *scene) descheduler(ctx context.Context) (err error) {
	if !s.peer {
		return nil
	}
	if err := s.build(ctx, peerProgram); err != nil {
		return err
	}
	if err := os.WriteFile(s.path("peer.yaml"), []byte(peerPolicy), 0o600); err != nil {
		return err
	}
	s.peerUsage, err = s.typical(ctx, peerProgram, "--kubeconfig", s.kubeconfig, "--policy-config-file", s.path("peer.yaml"), "--secure-port=0", "--bind-address=127.0.0.1")
	if err != nil {
		return err
	}
	read := "listed"
	if !slices.ContainsFunc(s.proxy.Requests(), func(r faultproxy.Request) bool { return r.Resource == "pods" && r.Verb == faultproxy.List }) {
		read = "streamed"
	}
	show("descheduler, one pass, "+read, s.peerUsage.String())
	return nil
}

// keeperArgs ask for so much that every node is held.
func (s *scene) keeperArgs(interval string) []string {
	return []string{"run", "--kubeconfig", s.kubeconfig, "--scale-down-buffer-ratio=0.9", "--interval", interval}
}

func (s *scene) firstPass(ctx context.Context) error {
	before := len(s.proxy.Requests())
	used, err := s.measure(ctx, keeperProgram, s.keeperArgs("0")...)
	if err != nil {
		return err
	}
	requests := s.proxy.Requests()[before:]
	holds := 0
	for _, request := range requests {
		if request.Resource == "nodes" && request.IsWrite() {
			holds++
		}
	}
	show(fmt.Sprintf("first pass, %d holds", holds), used.beside(s.peerUsage))
	span := requests[len(requests)-1].Time.Sub(requests[0].Time).Seconds()
	show("", fmt.Sprintf("%d requests, where the rate limit allows %.0f", len(requests), kube.DefaultBurst+kube.DefaultQPS*span))
	return nil
}

func (s *scene) singlePass(ctx context.Context) error {
	used, err := s.typical(ctx, keeperProgram, s.keeperArgs("0")...)
	if err == nil {
		show("single pass", used.beside(s.peerUsage))
	}
	return err
}
