package controlplane

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"net"
	"strconv"

	"k8s.io/client-go/discovery"
)

const (
	loopback = "127.0.0.1"
	// These ports lie below those that the kernel hands out, so no client takes
	// the API server's while it restarts.
	firstPort, lastPort = 20000, 29999
	portAttempts        = 20
)

var errPortTaken = errors.New("port is taken")

// onFreePort calls serve again if another process got to the port first.
func onFreePort(serve func(port int) error) (err error) {
	for range portAttempts {
		port := firstPort + rand.IntN(lastPort-firstPort+1)
		if err = checkFree(port); err != nil {
			continue
		}
		if err = serve(port); !errors.Is(err, errPortTaken) {
			break
		}
	}
	return err
}

func checkFree(port int) error {
	listener, err := net.Listen("tcp", address(port))
	if err != nil {
		return err
	}
	return listener.Close()
}

func address(port int) string {
	return net.JoinHostPort(loopback, strconv.Itoa(port))
}

func servingFlags(port int) []string {
	return []string{
		"--bind-address=" + loopback,
		"--secure-port=" + strconv.Itoa(port),
		"--tls-cert-file=" + certFile,
		"--tls-private-key-file=" + keyFile,
	}
}

// probe trusts this cluster's certificate alone, so another cluster's server
// on the same port does not pass for ours.
func (c *Cluster) probe(ctx context.Context, port int, path string) error {
	client, err := discovery.NewDiscoveryClientForConfig(c.credentials.config(port))
	if err != nil {
		return err
	}
	if _, err := client.RESTClient().Get().AbsPath(path).MaxRetries(0).DoRaw(ctx); err != nil {
		return fmt.Errorf("GET %s: %w", path, err)
	}
	return nil
}
