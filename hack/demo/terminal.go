package main

import (
	"context"
	_ "embed"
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

// newTerminal keeps all its files in a folder, and builds buffer-keeper there.
func newTerminal(ctx context.Context, dir string) (*terminal, error) {
	bin := filepath.Join(dir, "bin")
	if err := os.Mkdir(bin, 0o700); err != nil {
		return nil, err
	}
	build := exec.CommandContext(ctx, "go", "build", "-o", bin, "github.com/bufferkeeper/buffer-keeper/cmd/buffer-keeper")
	build.Env = append(build.Environ(), "GOTMPDIR="+dir)
	if output, err := build.CombinedOutput(); err != nil {
		return nil, fmt.Errorf("building buffer-keeper: %w\n%s", err, output)
	}
	env := append(os.Environ(), "PATH="+bin+string(os.PathListSeparator)+os.Getenv("PATH"))
	return &terminal{dir, env}, os.WriteFile(filepath.Join(dir, "policy.yaml"), policy, 0o600)
}

// connect adds kubectl, and points both programs at a cluster.
func (t *terminal) connect(ctx context.Context, cluster *controlplane.Cluster) error {
	kubectl, err := toolbox.Path(ctx, toolbox.Kubectl)
	if err != nil {
		return err
	}
	t.env = append(t.env, "KUBECONFIG="+cluster.Kubeconfig, "KUBECACHEDIR="+filepath.Join(t.dir, "kubectl-cache"), "KUBERC=off")
	return os.Symlink(kubectl, filepath.Join(t.dir, "bin", "kubectl"))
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
