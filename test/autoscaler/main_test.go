// Package autoscaler runs the real binary beside the real Cluster Autoscaler and the real scheduler.
// Its tests are skipped unless CLUSTER_AUTOSCALER_BIN names a 1.36.1 binary with the kwok provider.
package autoscaler

import (
	"os"
	"testing"

	"github.com/bufferkeeper/buffer-keeper/test/rig"
)

const binaryVariable = "CLUSTER_AUTOSCALER_BIN"

func TestMain(m *testing.M) {
	if os.Getenv(binaryVariable) == "" {
		m.Run() // Every test skips, so nothing needs building.
		return
	}
	rig.Main(m)
}
