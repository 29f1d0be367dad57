//go:build unix

package main

import (
	"fmt"
	"os"
	"strings"
	"testing"
	"time"
)

// pipe returns a path as the shell's <(...) does.
func pipe(t *testing.T, content string) string {
	t.Helper()
	read, write, err := os.Pipe()
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { read.Close() })
	defer write.Close()
	if _, err := write.WriteString(content); err != nil {
		t.Fatal(err)
	}
	return fmt.Sprint("/dev/fd/", read.Fd())
}

func TestAPolicyFromAPipeServesEveryPass(t *testing.T) {
	flags := policyFlags{file: pipe(t, "{apiVersion: bufferkeeper.io/v1alpha1, kind: BufferPolicy, defaults: {spareNodes: 2}}")}
	for pass := range 3 {
		if p, err := flags.load(); err != nil || *p.Defaults.SpareNodes != 2 {
			t.Fatalf("pass %d: got %+v, %v", pass, p, err)
		}
	}
}

func TestAPolicyFileIsReadAnew(t *testing.T) {
	_, path, _ := strings.Cut(policyFile(t, ""), "=")
	flags := policyFlags{file: path}
	if _, err := flags.load(); err != nil {
		t.Fatal(err)
	}
	if err := os.Remove(path); err != nil {
		t.Fatal(err)
	}
	if _, err := flags.load(); err == nil {
		t.Error("the file was not read again")
	}
}

func TestAKubeconfigFromAPipe(t *testing.T) {
	t.Setenv("KUBERNETES_SERVICE_HOST", "")
	flags := connectionFlags{qps: 1, burst: 1, timeout: time.Second, kubeconfig: pipe(t, `{"apiVersion": "v1", "kind": "Config", "current-context": "a",
		"contexts": [{"name": "a", "context": {"cluster": "a"}}], "clusters": [{"name": "a", "cluster": {"server": "https://cluster.invalid"}}]}`)}
	if config, _, err := flags.config(); err != nil || config.Host != "https://cluster.invalid" {
		t.Errorf("got %v, %v", config, err)
	}
}
