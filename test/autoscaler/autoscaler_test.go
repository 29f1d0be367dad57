package autoscaler

import (
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/bufferkeeper/buffer-keeper/test/rig"
)

const (
	scanInterval = 500 * time.Millisecond
	unneededTime = 5 * time.Second
	// quietScans last long enough for the autoscaler to buy or remove any node that it is going to.
	quietScans = int(2 * unneededTime / scanInterval)
)

var autoscalerFlags = []string{
	"--cloud-provider=kwok",
	"--leader-elect=false",
	"--write-status-configmap=false",
	"--kube-client-qps=500",
	"--kube-client-burst=1000",
	"--v=1", // For the scale-up plans.
	"--scan-interval=" + scanInterval.String(),
	// The kwok provider counts its nodes from a cache, which lags in a scan that follows a scale-up at once.
	"--frequent-loops-enabled=false",
	"--scale-down-unneeded-time=" + unneededTime.String(),
	"--scale-down-delay-after-add=0s",
	"--scale-down-delay-after-failure=0s",
	"--unremovable-node-recheck-timeout=1s",
	"--node-delete-delay-after-taint=1s",
	"--max-drain-parallelism=20",
	"--max-scale-down-parallelism=20",
}

var (
	scanCount   = regexp.MustCompile(`function_duration_seconds_count\{function="findUnneeded"\} (\d+)`)
	scaleUpPlan = regexp.MustCompile(`Final scale-up plan: \[\{(\S+) (\d+)->(\d+) `)
)

// autoscaler is a running Cluster Autoscaler. It is killed with the test.
type autoscaler struct {
	t       testing.TB
	address string
	logFile string
	// kill is the only way to end it: on a graceful exit its provider deletes every node.
	kill func()
}

// startAutoscaler returns after the first scan. The flags given override the usual ones.
func startAutoscaler(t testing.TB, kubeconfig string, flags ...string) *autoscaler {
	t.Helper()
	a := &autoscaler{t: t, address: freeAddress(t), logFile: filepath.Join(t.TempDir(), "log")}
	log, err := os.Create(a.logFile)
	rig.Must(t, err)
	defer log.Close()

	ctx, cancel := context.WithCancel(context.Background())
	cmd := exec.CommandContext(ctx, os.Getenv(binaryVariable), slices.Concat([]string{"--kubeconfig=" + kubeconfig, "--address=" + a.address}, autoscalerFlags, flags)...)
	cmd.Env = []string{"KWOK_PROVIDER_MODE=local", "KUBECONFIG=" + kubeconfig, "POD_NAMESPACE=" + metav1.NamespaceSystem}
	cmd.Stdout, cmd.Stderr = log, log
	a.kill = func() {
		cancel()
		_ = cmd.Wait() // It was killed.
	}
	t.Cleanup(func() {
		if a.kill(); t.Failed() {
			t.Logf("the autoscaler's log:\n%s", a.digest())
		}
	})
	rig.Must(t, cmd.Start())
	a.awaitScanCount(1)
	return a
}

func freeAddress(t testing.TB) string {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	rig.Must(t, err)
	defer listener.Close()
	return listener.Addr().String()
}

func (a *autoscaler) log() string {
	log, err := os.ReadFile(a.logFile)
	rig.Must(a.t, err)
	return string(log)
}

// digest is the log without the lines that every scan repeats.
func (a *autoscaler) digest() string {
	var digest strings.Builder
	seen := map[string]bool{}
	for line := range strings.Lines(a.log()) {
		if _, message, _ := strings.Cut(line, "] "); !seen[message] && !strings.HasPrefix(message, "FLAG:") {
			seen[message] = true
			digest.WriteString(line)
		}
	}
	return digest.String()
}

func (a *autoscaler) scans() (int, error) {
	response, err := http.Get("http://" + a.address + "/metrics")
	if err != nil {
		return 0, err
	}
	defer response.Body.Close()
	metrics, err := io.ReadAll(response.Body)
	match := scanCount.FindSubmatch(metrics)
	if err != nil || match == nil {
		return 0, err
	}
	return strconv.Atoi(string(match[1]))
}

// awaitScans waits for so many more scans that get as far as looking for nodes to remove.
func (a *autoscaler) awaitScans(more int) {
	a.t.Helper()
	scans, err := a.scans()
	rig.Must(a.t, err)
	a.awaitScanCount(scans + more)
}

func (a *autoscaler) awaitScanCount(want int) {
	a.t.Helper()
	eventually(a.t, func() error {
		scans, err := a.scans()
		if err == nil && scans < want {
			err = fmt.Errorf("the autoscaler has made %d scans, want %d", scans, want)
		}
		return err
	})
}

// scaleUps has the number of nodes in each scale-up of a pool, in order.
func (a *autoscaler) scaleUps(p pool) (sizes []int) {
	for _, match := range scaleUpPlan.FindAllStringSubmatch(a.log(), -1) {
		from, _ := strconv.Atoi(match[2]) // Both are digits.
		to, _ := strconv.Atoi(match[3])
		if match[1] == p.id() {
			sizes = append(sizes, to-from)
		}
	}
	return sizes
}

// bought is how many nodes it has added to a pool, whether or not they are still there.
func (a *autoscaler) bought(p pool) (nodes int) {
	for _, size := range a.scaleUps(p) {
		nodes += size
	}
	return nodes
}
