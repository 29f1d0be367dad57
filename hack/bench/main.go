// Command bench measures the real binary on a large local cluster, beside the stock descheduler. It needs Linux.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"syscall"
)

type bench struct {
	nodes, podsPerNode int
	rounds             int
	peer               bool
	dumpMB             int
	serverMemory       string
	dir                string
}

func main() {
	var b bench
	flag.IntVar(&b.nodes, "nodes", 1000, "Nodes in the cluster. 0 skips the cluster.")
	flag.IntVar(&b.podsPerNode, "pods-per-node", 30, "Pods on each node.")
	flag.IntVar(&b.rounds, "rounds", 5, "How often each cold pass is measured.")
	flag.BoolVar(&b.peer, "peer", true, "Also run the descheduler. Turn it off at 5,000 nodes, where it needs gigabytes.")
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
	if b.rounds < 1 {
		return errors.New("-rounds must be at least 1")
	}
	if b.dir, err = os.MkdirTemp("", "buffer-keeper-bench-"); err != nil {
		return err
	}
	defer os.RemoveAll(b.dir)
	if err := b.build(ctx, keeperProgram); err != nil {
		return err
	}
	if b.peer && b.nodes > 0 {
		if err := b.build(ctx, peerProgram); err != nil {
			return err
		}
	}
	if b.nodes > 0 {
		if err := b.onCluster(ctx); err != nil {
			return err
		}
	}
	if b.dumpMB > 0 {
		return b.onDumps(ctx)
	}
	return nil
}

// program is a folder of cmd.
type program string

const (
	keeperProgram program = "buffer-keeper"
	peerProgram   program = "descheduler"
)

// build is static, as in the image.
func (b *bench) build(ctx context.Context, p program) error {
	build := exec.CommandContext(ctx, "go", "build", "-C", filepath.Join("cmd", string(p)), "-o", b.path(string(p)), ".")
	build.Env, build.Stderr = append(os.Environ(), "CGO_ENABLED=0"), os.Stderr
	return build.Run()
}

func (b *bench) path(name string) string { return filepath.Join(b.dir, name) }
