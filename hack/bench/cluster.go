package main

import (
	"cmp"
	"context"
	"errors"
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
	peerListed bool
	firstUsage usage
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
	for _, step := range []func(context.Context) error{s.firstPass, s.coldPasses, s.runningDaemon} {
		if err := step(ctx); err != nil {
			return err
		}
	}
	return nil
}

// coldPasses have no holds left to write. They take turns, so that a slow minute of the machine falls on all programs alike.
func (s *scene) coldPasses(ctx context.Context) error {
	var peer, single, daemon []usage
	for range s.rounds {
		ofPeer, peerErr := s.descheduler(ctx)
		ofSingle, singleErr := s.measure(ctx, keeperProgram, s.keeperArgs("0")...)
		ofDaemon, daemonErr := s.coldDaemon(ctx)
		if err := errors.Join(peerErr, singleErr, daemonErr); err != nil {
			return err
		}
		peer, single, daemon = append(peer, ofPeer), append(single, ofSingle), append(daemon, ofDaemon)
	}
	if s.peerUsage = summary(peer, median); s.peer {
		read := "streamed"
		if s.peerListed {
			read = "listed"
		}
		show("descheduler, one pass, "+read, s.peerUsage.String())
	}
	show("single pass", summary(single, slices.Max).beside(s.peerUsage))
	show("daemon, cold pass", summary(daemon, slices.Max).beside(s.peerUsage))
	if s.peer {
		ours, theirs := slices.MaxFunc(slices.Concat(single, daemon), byCPU), slices.MinFunc(peer, byCPU)
		show("our slowest to its fastest", fmt.Sprintf("%.2f of the CPU", ours.cpu.Seconds()/theirs.cpu.Seconds()))
		show("the first pass, with its holds", s.firstUsage.beside(s.peerUsage))
	}
	return nil
}

func byCPU(a, b usage) int { return cmp.Compare(a.cpu, b.cpu) }

func (s *scene) descheduler(ctx context.Context) (usage, error) {
	if !s.peer {
		return usage{}, nil
	}
	if err := os.WriteFile(s.path("peer.yaml"), []byte(peerPolicy), 0o600); err != nil {
		return usage{}, err
	}
	before := len(s.proxy.Requests())
	used, err := s.measure(ctx, peerProgram, "--kubeconfig", s.kubeconfig, "--policy-config-file", s.path("peer.yaml"), "--secure-port=0", "--bind-address=127.0.0.1")
	s.peerListed = slices.ContainsFunc(s.proxy.Requests()[before:], func(r faultproxy.Request) bool { return r.Resource == "pods" && r.Verb == faultproxy.List })
	return used, err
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
	s.firstUsage = used
	show(fmt.Sprintf("first pass, %d holds", holds), used.String())
	span := requests[len(requests)-1].Time.Sub(requests[0].Time).Seconds()
	show("", fmt.Sprintf("%d requests, where the rate limit allows %.0f", len(requests), kube.DefaultBurst+kube.DefaultQPS*span))
	return nil
}
