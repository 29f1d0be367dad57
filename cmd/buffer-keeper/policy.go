package main

import (
	"fmt"

	"github.com/spf13/pflag"
	"k8s.io/component-base/featuregate"

	"github.com/bufferkeeper/buffer-keeper/internal/features"
	"github.com/bufferkeeper/buffer-keeper/internal/snapshot"
	"github.com/bufferkeeper/buffer-keeper/policy"
)

// policyFlags say what to keep free.
type policyFlags struct {
	file  string
	ratio *policy.Ratio
	gates featuregate.MutableFeatureGate
}

func (p *policyFlags) addTo(flags *pflag.FlagSet) {
	flags.StringVar(&p.file, "policy-config-file", "", "The policy, or the manifest of its ConfigMap.")
	flags.Func("scale-down-buffer-ratio", "The `ratio` to keep free, such as 0.25 or 25%. It sets the policy's default, so no file is needed.", func(text string) error {
		ratio, err := policy.ParseRatio(text)
		p.ratio = &ratio
		return err
	})
	// A set of our own, as the shared one lists every gate of Kubernetes.
	p.gates = featuregate.NewFeatureGate()
	features.AddTo(p.gates)
	p.gates.AddFlag(flags)
	flags.Lookup("feature-gates").Usage = fmt.Sprintf("Features to turn on, as `NAME=true` with commas between: %s, %s.", features.CapacityBuffers, features.VolumeLimits)
}

func (p *policyFlags) load() (*policy.Policy, error) {
	loaded := policy.Default()
	if p.file != "" {
		var err error
		if loaded, err = policy.Load(p.file); err != nil {
			return nil, err
		}
	}
	if p.ratio != nil {
		loaded.Defaults.ScaleDownBufferRatio = p.ratio
	}
	return loaded, nil
}

func (p *policyFlags) scope(namespace string) snapshot.Scope {
	return snapshot.Scope{Namespace: namespace, CapacityBuffers: p.gates.Enabled(features.CapacityBuffers), VolumeLimits: p.gates.Enabled(features.VolumeLimits)}
}
