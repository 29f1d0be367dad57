// Package karpenter runs the keeper beside Karpenter's own controllers and a real scheduler.
// It is a module of its own, so that the keeper does not depend on Karpenter.
package karpenter

import (
	"flag"
	"testing"

	"github.com/go-logr/logr"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/bufferkeeper/buffer-keeper/test/rig"
)

func TestMain(m *testing.M) {
	// The tests mostly wait, so more run at once than there may be cores. The command line still wins.
	if err := flag.Set("test.parallel", "6"); err != nil {
		panic(err)
	}
	// Each Karpenter has a logger of its own.
	log.SetLogger(logr.Discard())
	rig.Main(m)
}
