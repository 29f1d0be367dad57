// Package toolbox installs, on first use, the pinned programs that the tests,
// the demo and the linter need.
package toolbox

import (
	"context"
	"fmt"
	"os"
	"os/exec"
)

// sourceVariable forces where tools come from: "conda" or "source".
const sourceVariable = "BUFFER_KEEPER_TOOLS"

// Path returns the tool's executable, and installs it first if need be. Tools
// come from conda-forge where micromamba is on the PATH, and else are built
// from the modules in hack/tools. Any number of processes may call it at once.
func Path(ctx context.Context, tool Tool) (string, error) {
	pin, known := pins[tool]
	if !known {
		return "", fmt.Errorf("unknown tool %q: choose from %v", tool, All())
	}
	forced := os.Getenv(sourceVariable)
	if forced != "" && forced != "conda" && forced != "source" {
		return "", fmt.Errorf("%s is %q: set it to conda or source, or unset it", sourceVariable, forced)
	}

	// conda-forge has no promtool, and building it takes minutes.
	if pin.conda == "" && forced != "source" {
		if path, err := exec.LookPath(string(tool)); err == nil {
			return path, nil
		}
	}

	var err error
	how := fromConda(pin.conda)
	if pin.conda == "" || !useConda(forced) {
		if how, err = fromSource(tool, pin); err != nil {
			return "", fmt.Errorf("installing %s: %w", tool, err)
		}
	}
	path, err := how.ensure(ctx, tool)
	if err != nil {
		return "", fmt.Errorf("installing %s: %w", tool, err)
	}
	return path, nil
}

func useConda(forced string) bool {
	if forced != "" {
		return forced == "conda"
	}
	_, err := exec.LookPath("micromamba")
	return err == nil
}
