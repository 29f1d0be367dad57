package install

import (
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/bufferkeeper/buffer-keeper/test/rig"
)

func TestDockerignoreLetsTheBuildThrough(t *testing.T) {
	t.Parallel()
	const files = `{{if and .Module .Module.Main}}{{$dir := .Dir}}{{range .GoFiles}}{{$dir}}/{{.}}
{{end}}{{range .EmbedFiles}}{{$dir}}/{{.}}
{{end}}{{end}}`
	listed := outcome(exec.CommandContext(t.Context(), "go", "-C", rig.Root(), "list", "-deps", "-f", files, "./cmd/buffer-keeper")).OK(t).Stdout
	rig.Contains(t, listed, "main.go")
	rules := strings.Split(read(t, ".dockerignore"), "\n")
	for file := range strings.Lines(listed + inCheckout("go.mod") + "\n" + inCheckout("go.sum")) {
		path, err := filepath.Rel(rig.Root(), strings.TrimSpace(file))
		if rig.Must(t, err); isIgnored(rules, path) {
			t.Errorf(".dockerignore keeps out %s", path)
		}
	}
}

// isIgnored follows Docker: the last rule that matches the path or a folder above it wins.
func isIgnored(rules []string, path string) bool {
	for _, rule := range slices.Backward(rules) {
		pattern, letsThrough := strings.CutPrefix(rule, "!")
		pattern, anywhere := strings.CutPrefix(pattern, "**/")
		for part := path; part != "."; part = filepath.Dir(part) {
			name := part
			if anywhere {
				name = filepath.Base(part)
			}
			if matches, _ := filepath.Match(pattern, name); matches {
				return !letsThrough
			}
		}
	}
	return false
}

func TestMakeImageBuildsWhatTheManifestsName(t *testing.T) {
	t.Parallel()
	_, rest, _ := strings.Cut(read(t, "Makefile"), "\nIMAGE ?= ")
	image, _, _ := strings.Cut(rest, "\n")
	rig.Contains(t, read(t, "manifests/deployment/deployment.yaml"), "image: "+image+"\n")
	rig.Contains(t, read(t, "manifests/cronjob/cronjob.yaml"), "image: "+image+"\n")
	rig.Contains(t, render(t, "").OK(t).Stdout, `image: "`+image+`"`)
}
