package main

import (
	"flag"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/spf13/pflag"
)

var update = flag.Bool("update", false, "rewrite the flag reference")

const (
	referencePage   = "../../docs/commands.md"
	referenceMarker = "<!-- Generated from the code: make generate -->\n"
)

// flagReference has one row for each flag, with the commands that take it.
func flagReference() string {
	type row struct{ flag, fallback, usage string }
	takenBy := map[row][]string{}
	for _, command := range newRootCommand([]string{"buffer-keeper"}).Commands() {
		command.LocalFlags().VisitAll(func(f *pflag.Flag) {
			value, usage := pflag.UnquoteUsage(f)
			r := row{flag: strings.TrimSpace("--"+f.Name+" "+value) + "`", usage: usage}
			if f.Shorthand != "" {
				r.flag += ", `-" + f.Shorthand + "`"
			}
			if !slices.Contains([]string{"", "false", "[]"}, f.DefValue) {
				r.fallback = "`" + f.DefValue + "`"
			}
			if strings.HasPrefix(f.Name, "leader-elect") {
				r.usage = "As in every Kubernetes controller: see [replicas](#replicas)."
			}
			takenBy[r] = append(takenBy[r], command.Name())
		})
	}
	table := "\n| Flag | Commands | Default | Meaning |\n|---|---|---|---|\n"
	for _, r := range slices.SortedFunc(maps.Keys(takenBy), func(a, b row) int { return strings.Compare(a.flag+a.usage, b.flag+b.usage) }) {
		table += fmt.Sprintf("| `%s | %s | %s | %s |\n", r.flag, strings.Join(takenBy[r], ", "), r.fallback, r.usage)
	}
	return table
}

func TestReferenceIsCurrent(t *testing.T) {
	page, err := os.ReadFile(referencePage)
	if err != nil {
		t.Fatal(err)
	}
	prose, table, _ := strings.Cut(string(page), referenceMarker)
	if *update {
		if err := os.WriteFile(referencePage, []byte(prose+referenceMarker+flagReference()), 0o644); err != nil {
			t.Fatal(err)
		}
	} else if table != flagReference() {
		t.Error("the flags in docs/commands.md are stale: run make generate")
	}
	for _, command := range newRootCommand([]string{"buffer-keeper"}).Commands() {
		if !strings.Contains(prose, "`"+command.Name()+"`") {
			t.Errorf("docs/commands.md does not describe %s", command.Name())
		}
	}
}
