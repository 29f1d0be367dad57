package main

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/bufferkeeper/buffer-keeper/hack/controlplane"
	"github.com/bufferkeeper/buffer-keeper/test/rig"
)

// With this variable set the test binary is the descheduler, which saves linking it twice.
const asDescheduler = "TEST_AS_DESCHEDULER"

func TestMain(m *testing.M) {
	if os.Getenv(asDescheduler) != "" {
		main()
	}
	rig.Main(m)
}

// installed is a cluster with manifests/descheduler. The proxy leads to its service account.
type installed struct {
	*rig.Rig
	pod corev1.PodSpec
	// configFile starts as the shipped DeschedulerPolicy.
	configFile string
}

func install(t *testing.T, options controlplane.Options, components ...string) installed {
	t.Helper()
	t.Parallel()
	r := rig.Start(t, rig.Options{Options: options, Bare: true})
	r.Install("descheduler", components...)

	var cronJob batchv1.CronJob
	rig.Must(t, json.Unmarshal([]byte(r.Kube("-n", rig.Namespace, "get", "cronjob", "buffer-keeper", "-o", "json")), &cronJob))
	c := installed{r, cronJob.Spec.JobTemplate.Spec.Template.Spec, filepath.Join(t.TempDir(), "descheduler.yaml")}
	account, err := r.ServiceAccountConfig(t.Context(), rig.Namespace, c.pod.ServiceAccountName)
	rig.Must(t, err)
	r.Proxy, r.KeeperKubeconfig = r.Proxied(account)
	config, err := r.Client.CoreV1().ConfigMaps(rig.Namespace).Get(t.Context(), c.pod.Volumes[0].ConfigMap.Name, metav1.GetOptions{})
	rig.Must(t, err)
	rig.Must(t, os.WriteFile(c.configFile, []byte(config.Data["policy.yaml"]), 0o600))
	return c
}

// in is the same cluster, for a subtest.
func (c installed) in(t *testing.T) installed {
	c.Rig = new(*c.Rig)
	c.T = t
	return c
}

// profile runs the plugin with args in flow style, and then the stock plugin for topology spread.
func profile(name, args string) string {
	return `- name: ` + name + `
  pluginConfig:
  - {name: BufferKeeper, args: ` + args + `}
  - {name: RemovePodsViolatingTopologySpreadConstraint}
  plugins: {balance: {enabled: [BufferKeeper, RemovePodsViolatingTopologySpreadConstraint]}}
`
}

func (c installed) setProfiles(profiles ...string) {
	c.T.Helper()
	config := "apiVersion: descheduler/v1alpha2\nkind: DeschedulerPolicy\nprofiles:\n" + strings.Join(profiles, "")
	rig.Must(c.T, os.WriteFile(c.configFile, []byte(config), 0o600))
}

func (c installed) setArgs(args string) { c.setProfiles(profile("default", args)) }

// command has the CronJob's arguments. Later flags win.
func (c installed) command(ctx context.Context, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, os.Args[0], c.pod.Containers[0].Args...)
	cmd.Args = append(cmd.Args, "--bind-address=127.0.0.1", "--kubeconfig", c.KeeperKubeconfig, "--policy-config-file", c.configFile)
	cmd.Args = append(cmd.Args, args...)
	cmd.Env = append(os.Environ(), asDescheduler+"=1", "KUBERNETES_SERVICE_HOST=", "GORACE=halt_on_error=1")
	return cmd
}

func (c installed) deschedule(args ...string) rig.Result {
	c.T.Helper()
	ctx, cancel := context.WithTimeout(c.T.Context(), rig.Patience)
	defer cancel()
	cmd := c.command(ctx, args...)
	log, err := cmd.CombinedOutput()
	if _, exited := errors.AsType[*exec.ExitError](err); err != nil && !exited || ctx.Err() != nil || bytes.Contains(log, []byte("DATA RACE")) {
		c.T.Fatalf("%v\n%s", err, log)
	}
	return rig.Result{Stderr: string(log), ExitCode: cmd.ProcessState.ExitCode()}
}

// wantNoRefusal is needed because the descheduler only logs a missing right.
func wantNoRefusal(t *testing.T, result rig.Result) {
	t.Helper()
	if strings.Contains(result.OK(t).Stderr, "forbidden") {
		t.Fatalf("a right is missing:\n%s", result.Stderr)
	}
}
