// Package e2e runs the real binary against a real API server, under the shipped service account.
package e2e

import (
	"testing"

	"github.com/bufferkeeper/buffer-keeper/test/rig"
)

func TestMain(m *testing.M) { rig.Main(m) }

const (
	eightCPUs = "cpu=8,memory=32Gi"
	quarter   = "defaults: {scaleDownBufferRatio: 0.25}"
)

// twoBusyTwoEmpty needs one of its empty nodes for a quarter to be free.
func twoBusyTwoEmpty(t *testing.T, options rig.Options) *rig.Rig {
	t.Helper()
	t.Parallel()
	r := rig.Start(t, options)
	r.AddNodes("web", eightCPUs, "cpu=7", "cpu=7", "", "")
	r.SetPolicy(quarter)
	return r
}
