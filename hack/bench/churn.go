package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"maps"
	"time"

	"github.com/bufferkeeper/buffer-keeper/hack/scrape"
)

// pace is how pods change: so many at once, so often, for so long.
type pace struct {
	changes     int
	every, span time.Duration
}

// shippedInterval is that of the manifests.
const shippedInterval = 15 * time.Second

var (
	// steadily costs most for each change, as each wakes the process.
	steadily = pace{1, time.Second / 50, 4 * shippedInterval}
	// betweenPasses has the interval of the passes that it is for.
	betweenPasses = pace{100, 2 * time.Second, time.Minute}
)

// nextChange takes turns: the oldest pod of a workload goes, a new one comes, and a third reports that it runs.
func (c *cluster) nextChange() operation {
	round, turn := c.changes/3, c.changes%3
	c.changes++
	oldest, next := daemonSets*c.nodes+round, c.pods()+round
	switch turn {
	case 0:
		return deletePod(c.pod(oldest))
	case 1:
		return putPod(c.pod(next))
	default:
		return putPod(running(c.pod((oldest + next + 1) / 2)))
	}
}

// changePods returns how many changes it has made. It catches up after a delay.
func (c *cluster) changePods(ctx context.Context, p pace) (made int, err error) {
	for began := time.Now(); err == nil && time.Since(began) < p.span; {
		err = c.etcd.commitAll(ctx, p.changes, func(int) operation { return c.nextChange() })
		made += p.changes
		time.Sleep(time.Until(began.Add(time.Duration(made/p.changes) * p.every)))
	}
	return made, err
}

// whilePodsChange returns what each of two programs used in the same span.
func (c *cluster) whilePodsChange(ctx context.Context, p pace, a, b *process) (ofA, ofB usage, changes int, err error) {
	beforeA, errA := a.usage()
	beforeB, errB := b.usage()
	if err := errors.Join(errA, errB); err != nil {
		return usage{}, usage{}, 0, err
	}
	changes, err = c.changePods(ctx, p)
	ofA, errA = a.usage()
	ofB, errB = b.usage()
	return ofA.since(beforeA), ofB.since(beforeB), changes, errors.Join(err, errA, errB)
}

// churn runs the daemon as the manifests do, beside the informer.
func (c *cluster) churn(ctx context.Context) error {
	informer, err := c.start(ctx, informerProgram, "-kubeconfig", c.kubeconfig)
	if err != nil {
		return err
	}
	defer informer.kill()
	if err := informer.await(ctx, func() bool { return bytes.Contains(informer.log(), []byte("Synced")) }); err != nil {
		return err
	}
	daemon, err := c.startDaemon(ctx, keeperProgram, shippedInterval, leaderElection()...)
	if err != nil {
		return err
	}
	defer daemon.kill()

	ours, theirs, changes, err := c.whilePodsChange(ctx, steadily, daemon, informer)
	if err != nil {
		return err
	}
	show(fmt.Sprintf("%.0f pod changes a second", float64(changes)/ours.wall.Seconds()), "")
	show("  trimming informer", fmt.Sprintf("%6.1f MiB  %3.0fm CPU", theirs.peakMiB, theirs.millicores()))
	show("  daemon", fmt.Sprintf("%6.1f MiB  %3.0fm CPU  %s", ours.peakMiB, ours.millicores(), ours.shareOf(theirs)))
	return nil
}

// warmPasses runs today's daemon and the release's side by side. Both are dry runs, on nodes that are held already.
func (c *cluster) warmPasses(ctx context.Context) error {
	released, err := c.startDaemon(ctx, releasedProgram, betweenPasses.every, "--dry-run")
	if err != nil {
		return err
	}
	defer released.kill()
	today, err := c.startDaemon(ctx, keeperProgram, betweenPasses.every, "--dry-run")
	if err != nil {
		return err
	}
	defer today.kill()

	passesThen, passesNow := released.passes(), today.passes()
	then, now, changes, err := c.whilePodsChange(ctx, betweenPasses, released, today)
	if err != nil {
		return err
	}
	passesThen, passesNow = released.passes()-passesThen, today.passes()-passesNow
	if passesThen == 0 || passesNow == 0 {
		return errors.New("a daemon made no good pass while pods changed")
	}
	if err := sameShortfalls(ctx, released, today); err != nil {
		return err
	}
	describe := func(used usage, passes int) string {
		return fmt.Sprintf("%6.1f MiB, %.1f at the end  %4d ms CPU in each of %d passes, after %d changes",
			used.peakMiB, used.residentMiB, used.per(passes).cpu.Milliseconds(), passes, changes/passes)
	}
	show("release "+release, describe(then, passesThen))
	show("today", describe(now, passesNow))
	show("  to the release", now.per(passesNow).shareOf(then.per(passesThen)))
	return nil
}

// sameShortfalls fails unless two daemons have come to the same shortfalls, and so have followed the same changes.
func sameShortfalls(ctx context.Context, a, b *process) error {
	var shortfalls []map[string]float64
	for _, daemon := range []*process{a, b} {
		if err := daemon.awaitPasses(ctx, 2); err != nil {
			return err
		}
		metrics, err := scrape.Metrics(ctx, scrape.Address(string(daemon.log())), "buffer_keeper_shortfall{")
		if err != nil {
			return err
		}
		shortfalls = append(shortfalls, metrics)
	}
	if len(shortfalls[0]) == 0 || !maps.Equal(shortfalls[0], shortfalls[1]) {
		return fmt.Errorf("the daemons disagree on what is short:\n%v\n%v", shortfalls[0], shortfalls[1])
	}
	return nil
}
