package rig

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime/debug"
	"slices"
	"strings"
	"testing"

	"github.com/bufferkeeper/buffer-keeper/internal/report"
)

var binary string

// Main builds the binary, with the race detector if the tests have it, and runs them. Call it from TestMain.
func Main(m *testing.M) {
	dir, err := os.MkdirTemp("", "buffer-keeper-test-")
	if err != nil {
		panic(err)
	}
	defer os.RemoveAll(dir)
	binary = filepath.Join(dir, "buffer-keeper")
	info, _ := debug.ReadBuildInfo()
	race := slices.Contains(info.Settings, debug.BuildSetting{Key: "-race", Value: "true"})
	build := exec.Command("go", "build", "-C", Root(), fmt.Sprint("-race=", race), "-o", binary, "./cmd/buffer-keeper")
	if out, err := build.CombinedOutput(); err != nil {
		panic(fmt.Errorf("%w\n%s", err, out))
	}
	m.Run()
}

// Binary is the path of the built buffer-keeper.
func Binary() string { return binary }

// Result is how a command ended.
type Result struct {
	Stdout, Stderr string
	ExitCode       int
}

func command(ctx context.Context, args []string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, binary, args...)
	// Neither the developer's cluster nor the one that CI runs in may be reached by default.
	cmd.Env = append(os.Environ(), "KUBECONFIG="+os.DevNull, "KUBERNETES_SERVICE_HOST=", "GORACE=halt_on_error=1")
	return cmd
}

// Exec runs the binary with just these arguments.
func Exec(t testing.TB, stdin string, args ...string) Result {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), Patience)
	defer cancel()
	var stdout, stderr bytes.Buffer
	cmd := command(ctx, args)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = strings.NewReader(stdin), &stdout, &stderr
	err := cmd.Run()
	if _, exited := errors.AsType[*exec.ExitError](err); !exited {
		Must(t, err)
	}
	if ctx.Err() != nil || strings.Contains(stderr.String(), "DATA RACE") {
		t.Fatalf("%v: %v\n%s", args, err, &stderr)
	}
	return Result{stdout.String(), stderr.String(), cmd.ProcessState.ExitCode()}
}

// OK fails the test unless the command succeeded.
func (r Result) OK(t testing.TB) Result {
	t.Helper()
	if r.ExitCode != 0 {
		t.Fatalf("exit code %d\n%s", r.ExitCode, r.Stderr)
	}
	return r
}

// Fails fails the test unless the command failed and said all of these.
func (r Result) Fails(t testing.TB, saying ...string) {
	t.Helper()
	if r.ExitCode == 0 {
		t.Fatalf("the command succeeded\n%s%s", r.Stdout, r.Stderr)
	}
	Contains(t, r.Stderr, saying...)
}

// Contains fails the test unless text has all the parts.
func Contains(t testing.TB, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Fatalf("no %q in:\n%s", part, text)
		}
	}
}

func (r *Rig) runArgs(interval string, args []string) []string {
	return append([]string{"run", "--kubeconfig", r.KeeperKubeconfig, "--policy-config-file", r.PolicyFile, "--interval", interval}, args...)
}

// Pass makes a single pass, as a CronJob would.
func (r *Rig) Pass(args ...string) Result {
	r.T.Helper()
	return Exec(r.T, "", r.runArgs("0", args)...)
}

// Admin runs a command as the administrator, past the proxy.
func (r *Rig) Admin(args ...string) Result {
	r.T.Helper()
	return Exec(r.T, "", append(args, "--kubeconfig", r.Kubeconfig)...)
}

// Plan is the plan for the policy file.
func (r *Rig) Plan(args ...string) (doc report.Document) {
	r.T.Helper()
	out := r.Admin(append([]string{"plan", "-o", "json", "--policy-config-file", r.PolicyFile}, args...)...).OK(r.T)
	Must(r.T, json.Unmarshal([]byte(out.Stdout), &doc))
	return doc
}

// Status is what the keeper has last reported.
func (r *Rig) Status() (status report.Status) {
	r.T.Helper()
	Must(r.T, json.Unmarshal([]byte(r.Admin("status", "-o", "json").OK(r.T).Stdout), &status))
	return status
}
