package controlplane

import (
	"context"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strconv"

	"github.com/bufferkeeper/buffer-keeper/hack/toolbox"
)

// StartKubeStateMetrics exports the cluster's nodes and pods until it stops, and returns the address to scrape.
func (c *Cluster) StartKubeStateMetrics(ctx context.Context, flags ...string) (target string, err error) {
	err = onFreePort(func(port int) error {
		target = address(port)
		_, err := c.run(ctx, toolbox.KubeStateMetrics, append([]string{
			"--kubeconfig=" + c.Kubeconfig, "--resources=nodes,pods",
			"--host=" + loopback, "--port=" + strconv.Itoa(port),
			"--telemetry-host=" + loopback, "--telemetry-port=0",
		}, flags...), answers("http://"+target+"/healthz"))
		return err
	})
	return target, err
}

// StartPrometheus runs a Prometheus with this configuration file's text, and with its data in dir/data.
// It needs no cluster.
func StartPrometheus(ctx context.Context, dir, config string, flags ...string) (url string, stop func(), err error) {
	if err := os.WriteFile(filepath.Join(dir, "prometheus.yml"), []byte(config), 0o600); err != nil {
		return "", nil, err
	}
	servers := &Cluster{Dir: dir}
	err = onFreePort(func(port int) error {
		url = "http://" + address(port)
		_, err := servers.run(ctx, toolbox.Prometheus, append([]string{
			"--config.file=prometheus.yml", "--storage.tsdb.path=data", "--web.listen-address=" + address(port),
		}, flags...), answers(url+"/-/ready"))
		return err
	})
	return url, servers.Stop, err
}

func answers(url string) func(context.Context) error {
	return func(ctx context.Context) error {
		request, err := http.NewRequestWithContext(ctx, http.MethodGet, url, nil)
		if err != nil {
			return err
		}
		response, err := http.DefaultClient.Do(request)
		if err != nil {
			return err
		}
		defer response.Body.Close()
		if response.StatusCode != http.StatusOK {
			return fmt.Errorf("GET %s: %s", url, response.Status)
		}
		return nil
	}
}
