package rig

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/bufferkeeper/buffer-keeper/hack/scrape"
)

// Daemon is a running keeper. It is killed with the test.
type Daemon struct {
	t       testing.TB
	cmd     *exec.Cmd
	logFile string
	ended   chan struct{}
	address string
}

// Daemon starts a keeper with five passes a second. Later flags win, so args can change that.
func (r *Rig) Daemon(args ...string) *Daemon {
	r.T.Helper()
	return StartDaemon(r.T, r.runArgs("200ms", args)...)
}

// StartDaemon runs the binary with these arguments, and metrics on loopback.
func StartDaemon(t testing.TB, args ...string) *Daemon {
	t.Helper()
	d := &Daemon{t: t, logFile: filepath.Join(t.TempDir(), "log"), ended: make(chan struct{})}
	log, err := os.Create(d.logFile)
	Must(t, err)
	defer log.Close()
	d.cmd = command(context.Background(), append(args, "--metrics-bind-address=127.0.0.1:0"))
	d.cmd.Stderr = log
	Must(t, d.cmd.Start())
	go func() {
		defer close(d.ended)
		_ = d.cmd.Wait() // Wait tells the exit code.
	}()
	t.Cleanup(func() {
		if d.Kill(); t.Failed() || strings.Contains(d.Log(), "DATA RACE") {
			t.Errorf("the keeper's log:\n%s", d.Log())
		}
	})
	Eventually(t, func() error {
		if d.address = scrape.Address(d.Log()); d.address == "" {
			return errors.New("the keeper does not serve")
		}
		return nil
	})
	return d
}

// Log is all that the keeper has logged.
func (d *Daemon) Log() string {
	log, err := os.ReadFile(d.logFile)
	Must(d.t, err)
	return string(log)
}

// AwaitLog waits for a text in the log.
func (d *Daemon) AwaitLog(text string) {
	d.t.Helper()
	Eventually(d.t, func() error {
		if !strings.Contains(d.Log(), text) {
			return fmt.Errorf("no %q in the log", text)
		}
		return nil
	})
}

// Kill ends the keeper as a crash would.
func (d *Daemon) Kill() {
	_ = d.cmd.Process.Kill() // It may have ended.
	<-d.ended
}

// Stop asks the keeper to end, and returns its exit code.
func (d *Daemon) Stop() int {
	d.t.Helper()
	Must(d.t, d.cmd.Process.Signal(syscall.SIGTERM))
	return d.Wait()
}

// Wait returns the exit code.
func (d *Daemon) Wait() int {
	d.t.Helper()
	select {
	case <-d.ended:
	case <-time.After(Patience):
		d.t.Fatal("the keeper does not end")
	}
	return d.cmd.ProcessState.ExitCode()
}

// Get fetches a path such as /readyz.
func (d *Daemon) Get(path string) (status int, body string) {
	d.t.Helper()
	status, body, err := scrape.Get(d.t.Context(), d.address, path)
	Must(d.t, err)
	return status, body
}

// Metrics has our series by their text without the prefix, such as held_nodes{group="a"}.
func (d *Daemon) Metrics() map[string]float64 {
	d.t.Helper()
	metrics, err := scrape.Metrics(d.t.Context(), d.address, "buffer_keeper_")
	Must(d.t, err)
	return metrics
}

// AwaitMetric waits for a series to reach at least a value.
func (d *Daemon) AwaitMetric(series string, least float64) {
	d.t.Helper()
	Eventually(d.t, func() error {
		if value, found := d.Metrics()[series]; !found || value < least {
			return fmt.Errorf("%s is %v (found: %t), want at least %v", series, value, found, least)
		}
		return nil
	})
}

// AwaitPasses waits for so many more passes to end, with any result.
func (d *Daemon) AwaitPasses(passes int) {
	d.t.Helper()
	const ended = "pass_duration_seconds_count"
	d.AwaitMetric(ended, d.Metrics()[ended]+float64(passes))
}
