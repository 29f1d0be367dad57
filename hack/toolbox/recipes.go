package toolbox

import (
	"bytes"
	"context"
	"crypto/sha256"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
)

func fromConda(spec string) recipe {
	return recipe{
		key: "conda-" + strings.ReplaceAll(spec, "=", "-"),
		install: func(ctx context.Context, dir string) error {
			_, err := output(exec.CommandContext(ctx, "micromamba", "create", "--yes", "--quiet",
				"--prefix", dir, "--override-channels", "--channel", "conda-forge", spec))
			if err != nil {
				return fmt.Errorf("%w\nset %s=source to build with Go instead", err, sourceVariable)
			}
			return nil
		},
	}
}

func fromSource(tool Tool, pin pin) (recipe, error) {
	_, thisFile, _, _ := runtime.Caller(0)
	module := filepath.Join(filepath.Dir(thisFile), "..", "tools", pin.module)
	versions, err := os.ReadFile(filepath.Join(module, "go.mod"))
	if err != nil {
		return recipe{}, fmt.Errorf("building from source needs the checkout, and no -trimpath: %w", err)
	}
	digest := sha256.Sum256(fmt.Append(versions, pin.main, pin.versionVariables))
	return recipe{
		key: fmt.Sprintf("source-%s-%x", tool, digest[:6]),
		install: func(ctx context.Context, dir string) error {
			return build(ctx, module, pin, filepath.Join(dir, "bin", string(tool)))
		},
	}, nil
}

func build(ctx context.Context, module string, pin pin, executable string) error {
	version, err := output(goCommand(ctx, module, "list", "-f", "{{.Module.Version}}", pin.main))
	if err != nil {
		return err
	}
	ldflags := "-s -w"
	for _, variable := range pin.versionVariables {
		ldflags += " -X " + variable + "=" + version
	}
	_, err = output(goCommand(ctx, module, "build", "-ldflags", ldflags, "-o", executable, pin.main))
	return err
}

func goCommand(ctx context.Context, module string, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, "go", args...)
	cmd.Dir = module
	// The caller's settings, such as -race or -mod=mod, are not meant for the tools.
	cmd.Env = append(cmd.Environ(), "GOWORK=off", "GOFLAGS=-buildvcs=false")
	return cmd
}

func output(cmd *exec.Cmd) (string, error) {
	var stderr bytes.Buffer
	cmd.Stderr = &stderr
	stdout, err := cmd.Output()
	if err != nil {
		return "", fmt.Errorf("%s: %w\n%s", cmd, err, bytes.TrimSpace(stderr.Bytes()))
	}
	return string(bytes.TrimSpace(stdout)), nil
}
