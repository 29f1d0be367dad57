// Package compat fails when something that the last release offered is lost. What it offered is in testdata.
package compat

import (
	"flag"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/bufferkeeper/buffer-keeper/test/rig"
)

var release = flag.Bool("release", false, "record this checkout as the release")

func TestMain(m *testing.M) { rig.Main(m) }

// wantKept fails for each line of a file in testdata that is not among today's facts. New facts pass.
func wantKept(t *testing.T, name string, facts sets.Set[string]) {
	t.Helper()
	path := filepath.Join("testdata", name)
	released, err := os.ReadFile(path)
	rig.Must(t, err)
	if len(released) == 0 && !*release {
		t.Fatalf("%s is empty", path)
	}
	for line := range strings.Lines(string(released)) {
		if fact := strings.TrimSpace(line); !facts.Has(fact) {
			t.Errorf("the release had this, and it is lost: %s", fact)
		}
	}
	if *release && !t.Failed() {
		rig.Must(t, os.WriteFile(path, []byte(strings.Join(sets.List(facts), "\n")+"\n"), 0o644))
	}
}
