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
// come from conda-forge where micromamba is on the PATH, or from Debian if
// conda-forge lacks them, and else are built from the modules in hack/tools.
// Any number of processes may call it at once.
func Path(ctx context.Context, tool Tool) (string, error) {
	pin, known := pins[tool]
	if !known {
		return "", fmt.Errorf("unknown tool %q: choose from %v", tool, All())
	}
	forced := os.Getenv(sourceVariable)
	if forced != "" && forced != "conda" && forced != "source" {
		return "", fmt.Errorf("%s is %q: set it to conda or source, or unset it", sourceVariable, forced)
	}

	// With no package to pin, one that the user has installed will do.
	if pin.conda == "" && forced != "source" {
		if path, err := exec.LookPath(string(tool)); err == nil {
			return path, nil
		}
	}

	choices, err := recipesFor(tool, pin, forced)
	if err != nil {
		return "", fmt.Errorf("installing %s: %w", tool, err)
	}
	path, err := ensureAny(ctx, tool, choices)
	if err != nil {
		return "", fmt.Errorf("installing %s: %w", tool, err)
	}
	return path, nil
}

// recipesFor returns the ways to get a tool, the quickest first.
func recipesFor(tool Tool, pin pin, forced string) ([]recipe, error) {
	if pin.conda != "" && useConda(forced) {
		return []recipe{fromConda(pin.conda)}, nil
	}
	source, err := fromSource(tool, pin)
	if pin.debian != nil && forced != "source" && onPath("apt-get") {
		return []recipe{fromDebian(tool, pin), source}, err
	}
	return []recipe{source}, err
}

func useConda(forced string) bool {
	return forced == "conda" || forced == "" && onPath("micromamba")
}

func onPath(program string) bool {
	_, err := exec.LookPath(program)
	return err == nil
}
