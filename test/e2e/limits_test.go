//go:build linux && !race

package e2e

import (
	"os/exec"
	"strings"
	"testing"

	"github.com/bufferkeeper/buffer-keeper/test/rig"
)

// Small entries cost far more memory than their bytes. The race detector's own memory would not fit under the cap.
func TestInputPastALimitIsRefusedUnderACap(t *testing.T) {
	const capped = `ulimit -d 524288 && ulimit -t 30 && exec "$@"` // 512 MiB, and seconds of CPU.
	dump, policy := []string{"plan", "-f", "-"}, []string{"validate", "--policy-config-file", "/dev/stdin"}
	const header = "apiVersion: bufferkeeper.io/v1alpha1\nkind: BufferPolicy\n"
	for _, c := range []struct {
		args                 []string
		start, repeated, end string
		bytes                int
		want                 string
	}{
		{dump, "", "# a comment that is longer than most lines\n", "", 70 << 20, "limit of 64 MiB"},
		{dump, "", "- a\n", "", 60 << 20, "lines and entries"},
		{dump, "", "- a\r", "", 60 << 20, "lines and entries"},
		{dump, "[", "1,", "]", 60 << 20, "lines and entries"},
		{dump, "", strings.Repeat("- ", 90) + "a\n", "", 60 << 20, "lines and entries"},
		{dump, "", "- " + strings.Repeat("[", 90) + strings.Repeat("]", 90) + "\n", "", 60 << 20, "lines and entries"},
		{dump, "a: ", "[", "", 1 << 20, "nested deeper"},
		{dump, `{"a":`, "[", "", 60 << 20, "nested deeper"},
		{dump, `{"kind":"Pod","spec":{"containers":[`, "{},", "{}]}}", 15 << 20, "fields and list entries"},
		{dump, `{"kind":"Pod","spec":{"volumes":[`, "null,", "{}]}}", 15 << 20, "fields and list entries"},
		{dump, `{"kind":"Pod","a":"`, "x", `"}`, 60 << 20, "limit of 16 MiB"},
		{policy, header, "# a comment\n", "", 60 << 20, "limit of 1 MiB"},
		{policy, header + "groups: [", "{},", "]", 1<<20 - 100, "fields and list entries"},
		{policy, header + "groups: ", "[", "", 1 << 19, "nested deeper"},
	} {
		command := exec.CommandContext(t.Context(), "sh", append([]string{"-c", capped, "sh", rig.Binary()}, c.args...)...)
		command.Stdin = strings.NewReader(c.start + strings.Repeat(c.repeated, c.bytes/len(c.repeated)) + c.end)
		if out, err := command.CombinedOutput(); command.ProcessState.ExitCode() != 1 || !strings.Contains(string(out), c.want) {
			t.Errorf("%.60q: got %v, %.300s; want %q", c.start+c.repeated, err, out, c.want)
		}
	}
}
