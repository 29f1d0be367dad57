package compat

import (
	"regexp"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/bufferkeeper/buffer-keeper/test/rig"
)

var (
	commandList = regexp.MustCompile(`(?s)Commands:\n(.*?)\n\n`)
	flagLine    = regexp.MustCompile(`(?m)^  (?:(-\w), |    )(--[\w-]+)( \S+)?  .*?(?:\(default (.*)\))?$`)
)

func TestFlags(t *testing.T) {
	facts := sets.New[string]()
	addFlags(t, facts, "buffer-keeper")
	wantKept(t, "flags.txt", facts)
}

// addFlags reads the help of a command, and of those below it.
func addFlags(t *testing.T, facts sets.Set[string], command string) {
	help := rig.Exec(t, "", append(strings.Fields(command)[1:], "--help")...).OK(t).Stdout
	for _, match := range flagLine.FindAllStringSubmatch(help, -1) {
		shorthand, flag, value, fallback := match[1], command+" "+match[2], match[3], match[4]
		if value != "" {
			facts.Insert(flag + " takes a value")
		} else {
			facts.Insert(flag + " is a switch")
		}
		if fallback != "" {
			facts.Insert(flag + " defaults to " + fallback)
		} else {
			facts.Insert(flag + " has no default")
		}
		if shorthand != "" {
			facts.Insert(flag + " is also " + shorthand)
		}
	}
	for _, list := range commandList.FindAllStringSubmatch(help, -1) {
		for line := range strings.Lines(list[1]) {
			if name := strings.Fields(line)[0]; name != "help" {
				addFlags(t, facts, command+" "+name)
			}
		}
	}
}

// The help does not list these. With --help, a command only parses its flags.
func TestHiddenFlagsAndValues(t *testing.T) {
	for _, args := range []string{
		"run --vmodule=pass=2 --log-flush-frequency=1s",
		"run --feature-gates=CapacityBuffers=true,VolumeLimits=true",
		"plan -o table", "plan -o wide", "plan -o json", "status -o table", "status -o json",
	} {
		rig.Exec(t, "", append(strings.Fields(args), "--help")...).OK(t)
	}
}
