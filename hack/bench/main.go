// Command bench measures the real binary on a large local cluster, beside its peers and its last release. It needs Linux.
package main

import (
	"context"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"path/filepath"
	"syscall"
)

type bench struct {
	peerNodes, warmNodes, podsPerNode int
	rounds                            int
	descheduler                       bool
	dumpMB                            int
	serverMemory                      string
	dir                               string
}

func main() {
	var b bench
	flag.IntVar(&b.peerNodes, "nodes", 1000, "Nodes in the cluster. 0 skips the cluster.")
	flag.IntVar(&b.warmNodes, "warm-nodes", 5000, "Nodes in the second cluster, where warm passes run beside the release's. 0 skips it.")
	flag.IntVar(&b.podsPerNode, "pods-per-node", 30, "Pods on each node.")
	flag.IntVar(&b.rounds, "rounds", 5, "How often each cold pass is measured.")
	flag.BoolVar(&b.descheduler, "peer", true, "Also run the descheduler. Turn it off at 5,000 nodes, where it needs gigabytes.")
	flag.IntVar(&b.dumpMB, "dump-mb", 1000, "The size of the dump that plan reads. 0 skips it.")
	flag.StringVar(&b.serverMemory, "server-memory", "7GiB", "The GOMEMLIMIT of etcd, and that of the API server.")
	flag.Parse()

	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := b.run(ctx)
	if stop(); err != nil {
		fmt.Fprintln(os.Stderr, "error:", err)
		os.Exit(1)
	}
}

func (b *bench) run(ctx context.Context) (err error) {
	if b.rounds < 1 || b.podsPerNode <= daemonSets {
		return fmt.Errorf("-rounds must be at least 1, and -pods-per-node at least %d", daemonSets+1)
	}
	if b.dir, err = os.MkdirTemp("", "buffer-keeper-bench-"); err != nil {
		return err
	}
	defer os.RemoveAll(b.dir)
	err = b.build(ctx, keeperProgram, "cmd/buffer-keeper")
	if err == nil && b.peerNodes > 0 {
		err = b.besidePeers(ctx)
	}
	if err == nil && b.dumpMB > 0 {
		err = b.onDumps(ctx)
	}
	if err == nil && b.warmNodes > 0 {
		err = b.besideRelease(ctx)
	}
	return err
}

func (b *bench) besidePeers(ctx context.Context) error {
	if err := b.build(ctx, informerProgram, "hack/bench/informer"); err != nil {
		return err
	}
	if b.descheduler {
		if err := b.build(ctx, deschedulerProgram, "cmd/descheduler"); err != nil {
			return err
		}
	}
	return b.onCluster(ctx, contents{b.peerNodes, newNode, newPod}, (*cluster).firstPass, (*cluster).coldPasses, (*cluster).quietDaemon, (*cluster).churn)
}

func (b *bench) besideRelease(ctx context.Context) error {
	if err := b.buildRelease(ctx); err != nil {
		return err
	}
	return b.onCluster(ctx, contents{b.warmNodes, newHeldNode, newSmallPod}, (*cluster).warmPasses)
}

func (b *bench) path(name string) string { return filepath.Join(b.dir, name) }
