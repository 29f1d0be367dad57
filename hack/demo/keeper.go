package main

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"
)

const (
	runKeeper = "buffer-keeper run --policy-config-file policy.yaml --interval 1s --metrics-bind-address 127.0.0.1:0"
	logName   = "keeper.log"
	patience  = 2 * time.Minute
)

var (
	servingAt = regexp.MustCompile(`address="(127\.0\.0\.1:\d+)"`)
	passCount = regexp.MustCompile(`(?m)^buffer_keeper_pass_duration_seconds_count .*\n`)
)

// keeper is the daemon, in the background.
type keeper struct {
	cmd     *exec.Cmd
	address string
}

func startKeeper(ctx context.Context, term *terminal) (*keeper, error) {
	line := runKeeper + " 2>" + logName
	fmt.Println("$", line, "&")
	k := &keeper{cmd: term.command(ctx, line)}
	if err := k.cmd.Start(); err != nil {
		return nil, err
	}
	err := k.poll(ctx, "its metrics address", func(context.Context) (bool, error) {
		if match := servingAt.FindStringSubmatch(k.log()); match != nil {
			k.address = match[1]
		}
		return k.address != "", nil
	})
	if err != nil {
		k.stop()
		return nil, err
	}
	return k, nil
}

func (k *keeper) stop() {
	_ = k.cmd.Process.Kill() // Ctrl-C may have ended it.
	_ = k.cmd.Wait()
}

// log is empty until the shell has made the file.
func (k *keeper) log() string {
	log, _ := os.ReadFile(filepath.Join(k.cmd.Dir, logName))
	return string(log)
}

// await waits until the metrics have all these lines, each written without the common prefix.
func (k *keeper) await(ctx context.Context, samples ...string) error {
	return k.poll(ctx, strings.Join(samples, " and "), func(ctx context.Context) (bool, error) {
		metrics, err := k.metrics(ctx)
		missing := func(sample string) bool { return !strings.Contains(metrics, "buffer_keeper_"+sample+"\n") }
		return !slices.ContainsFunc(samples, missing), err
	})
}

func (k *keeper) awaitNextPass(ctx context.Context) error {
	before, err := k.metrics(ctx)
	if err != nil {
		return err
	}
	return k.poll(ctx, "its next pass", func(ctx context.Context) (bool, error) {
		metrics, err := k.metrics(ctx)
		return passCount.FindString(metrics) != passCount.FindString(before), err
	})
}

func (k *keeper) poll(ctx context.Context, what string, done wait.ConditionWithContextFunc) error {
	if err := wait.PollUntilContextTimeout(ctx, 100*time.Millisecond, patience, true, done); err != nil {
		return fmt.Errorf("waiting for the keeper to show %s: %w; its log:\n%s", what, err, k.log())
	}
	return nil
}

func (k *keeper) metrics(ctx context.Context) (string, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, "http://"+k.address+"/metrics", nil)
	if err != nil {
		return "", err
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return "", err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	return string(body), err
}
