// Command demo shows a recommendation for a made-up history, and buffer-keeper at work on a real control plane on loopback.
package main

import (
	"context"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"syscall"

	"github.com/bufferkeeper/buffer-keeper/hack/controlplane"
)

const exitInterrupted = 130

func main() {
	keep := flag.Bool("keep", false, "leave the cluster and the keeper running, until Ctrl-C")
	flag.Parse()
	if flag.NArg() > 0 {
		fmt.Fprintf(os.Stderr, "demo: unexpected argument %q\n", flag.Arg(0))
		os.Exit(2)
	}

	// A closed terminal or pipe must clean up too.
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP, syscall.SIGPIPE)
	defer stop()
	switch err := run(ctx, *keep); {
	case err == nil:
		say("All is stopped and removed.")
	case ctx.Err() != nil:
		say("Interrupted. All is stopped and removed.")
		os.Exit(exitInterrupted)
	default:
		fmt.Fprintln(os.Stderr, "demo:", err)
		os.Exit(1)
	}
}

func run(ctx context.Context, keep bool) error {
	fmt.Println("# Building buffer-keeper.")
	dir, err := os.MkdirTemp("", "buffer-keeper-demo-")
	if err != nil {
		return err
	}
	defer func() { _ = os.RemoveAll(dir) }()
	term, err := newTerminal(ctx, dir)
	if err != nil {
		return err
	}
	if err := showRecommendation(ctx, term); err != nil {
		return err
	}

	say("Now the keeper itself. Starting etcd, kube-apiserver and kube-scheduler.")
	cluster, err := controlplane.Start(ctx, controlplane.Options{Scheduler: true})
	if err != nil {
		return err
	}
	defer cluster.Stop()
	if err := term.connect(ctx, cluster); err != nil {
		return err
	}
	if err := load(ctx, cluster); err != nil {
		return err
	}

	if err := showPlan(ctx, term); err != nil {
		return err
	}
	say("The keeper holds the nodes that the buffer needs. The autoscaler may have the other idle one.")
	keeper, err := startKeeper(ctx, term)
	if err != nil {
		return err
	}
	defer keeper.stop()
	if err := showWork(ctx, cluster, term, keeper); err != nil || !keep {
		return err
	}

	say("It runs until Ctrl-C. The keeper follows your edits to policy.yaml. In another terminal:")
	fmt.Printf("cd %s\nexport KUBECONFIG=%s PATH=\"$PWD/bin:$PATH\"\ncurl http://%s/metrics\n", term.dir, cluster.Kubeconfig, keeper.address)
	<-ctx.Done()
	return nil
}
