package e2e

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/bufferkeeper/buffer-keeper/test/rig"
)

func TestEveryKindOfDumpGivesWhatTheClusterDoes(t *testing.T) {
	t.Parallel()
	r := rig.Start(t, rig.Options{})
	r.AddNodes("web", "cpu=8,memory=32Gi", "cpu=7", "cpu=3", "")
	r.AddNodes("web-spot", "cpu=8,memory=32Gi", "cpu=1")
	first := r.Admin("init").OK(t).Stdout
	rig.Contains(t, first, "values: [web, web-spot]")
	_, body, _ := strings.Cut(first, "kind: BufferPolicy\n")
	r.SetPolicy(body)
	plan := []string{"plan", "-o", "wide", "--policy-config-file", r.PolicyFile}
	live := r.Admin(plan...).OK(t).Stdout

	for _, format := range []string{"-ojson", "-oyaml"} {
		folder := filepath.Join(t.TempDir(), "dump")
		r.Kube("cluster-info", "dump", "-A", format, "--output-directory", folder)
		stream := r.Kube("cluster-info", "dump", "-A", format)
		rig.Contains(t, stream, "==== START logs for")
		for _, c := range []struct{ name, stdin string }{{folder, ""}, {"-", stream}, {"-", r.Kube("get", "nodes,pods", "-A", format)}} {
			if got := rig.Exec(t, c.stdin, append(plan, "-f", c.name)...).OK(t); got.Stdout != live || strings.Contains(got.Stderr, "of its files") {
				t.Errorf("%s %s %.30q gives\n%s%s\nbut the cluster gives\n%s", format, c.name, c.stdin, got.Stderr, got.Stdout, live)
			}
			if got := rig.Exec(t, c.stdin, "init", "-f", c.name).OK(t).Stdout; got != first {
				t.Errorf("%s %s %.30q gives\n%s\nbut the cluster gives\n%s", format, c.name, c.stdin, got, first)
			}
		}
	}
}
