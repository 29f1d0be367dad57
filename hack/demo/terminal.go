package main

import (
	"context"
	_ "embed"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"

	"github.com/bufferkeeper/buffer-keeper/hack/controlplane"
	"github.com/bufferkeeper/buffer-keeper/hack/toolbox"
)

//go:embed policy.yaml
var policy []byte

// terminal runs commands as a user would: in a folder with the policy, and with both programs on the PATH.
type terminal struct {
	dir string
	env []string
}

// newTerminal keeps all its files in the cluster's folder, which goes with the cluster.
func newTerminal(ctx context.Context, cluster *controlplane.Cluster) (*terminal, error) {
	dir := filepath.Join(cluster.Dir, "demo")
	bin := filepath.Join(dir, "bin")
	if err := os.MkdirAll(bin, 0o700); err != nil {
		return nil, err
	}
	build := exec.CommandContext(ctx, "go", "build", "-o", bin, "github.com/bufferkeeper/buffer-keeper/cmd/buffer-keeper")
	build.Env = append(build.Environ(), "GOTMPDIR="+cluster.Dir)
	if output, err := build.CombinedOutput(); err != nil {
		return nil, fmt.Errorf("building buffer-keeper: %w\n%s", err, output)
	}
	kubectl, err := toolbox.Path(ctx, toolbox.Kubectl)
	if err != nil {
		return nil, err
	}
	env := append(os.Environ(),
		"PATH="+bin+string(os.PathListSeparator)+os.Getenv("PATH"),
		"KUBECONFIG="+cluster.Kubeconfig,
		"KUBECACHEDIR="+filepath.Join(cluster.Dir, "kubectl-cache"),
		"KUBERC=off",
	)
	return &terminal{dir, env}, errors.Join(
		os.Symlink(kubectl, filepath.Join(bin, "kubectl")),
		os.WriteFile(filepath.Join(dir, "policy.yaml"), policy, 0o600),
	)
}

// command goes through a shell, so that the line shown is the line run.
func (t *terminal) command(ctx context.Context, line string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, "sh", "-c", "exec "+line)
	cmd.Dir, cmd.Env = t.dir, t.env
	return cmd
}

func (t *terminal) show(ctx context.Context, line string) error {
	fmt.Println("$", line)
	output, err := t.command(ctx, line).CombinedOutput()
	fmt.Printf("%s", output)
	if err != nil {
		return fmt.Errorf("%s: %w", line, err)
	}
	return nil
}
