package install

import (
	"os"
	"path/filepath"

	"github.com/bufferkeeper/buffer-keeper/hack/toolbox"
	"github.com/bufferkeeper/buffer-keeper/test/rig"
)

func testPlugin(r *rig.Rig) {
	t, bin := r.T, r.T.TempDir()
	for _, name := range []string{"kubectl-buffer_keeper", "kubectl_complete-buffer_keeper"} {
		rig.Must(t, os.Symlink(rig.Binary(), filepath.Join(bin, name)))
	}
	kubectl := func(args ...string) rig.Result {
		cmd := tool(t, toolbox.Kubectl, args...)
		cmd.Env = append(cmd.Env, "PATH="+bin, "KUBECONFIG="+r.Kubeconfig)
		return outcome(cmd)
	}

	rig.Contains(t, kubectl("buffer-keeper", "plan", "--scale-down-buffer-ratio", "10%", "-o", "wide").OK(t).Stdout, "web-02", "NeededForBuffer")
	rig.Contains(t, kubectl("buffer-keeper", "plan", "--help").OK(t).Stdout, "kubectl buffer-keeper plan [flags]")
	kubectl("buffer-keeper", "plan", "--nonsense").Fails(t, "See 'kubectl buffer-keeper plan --help'")

	// The shell's completion script calls kubectl in this way.
	for want, typed := range map[string][]string{
		"buffer-keeper":        {"buffer-"},
		"release":              {"buffer-keeper", "rel"},
		"--policy-config-file": {"buffer-keeper", "plan", "--pol"},
		"wide\njson\n:4\n":     {"buffer-keeper", "plan", "-o", ""},
	} {
		rig.Contains(t, kubectl(append([]string{"__complete"}, typed...)...).OK(t).Stdout, want)
	}
}
