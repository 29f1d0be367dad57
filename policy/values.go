package policy

import (
	"errors"
	"fmt"
	"slices"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/bufferkeeper/buffer-keeper/internal/decode"
)

// chartRatio is the one value that the chart's own values give a policy.
const chartRatio = `"0.1"`

// chartKeys are at the top of the chart's values, or of those of a chart that includes it, and in no part of a policy.
var chartKeys = []string{
	"buffer-keeper", "policy", "image", "imagePullSecrets", "featureGates", "dryRun", "extraArgs", "replicas", "interval", "metrics", "podMonitor", "cronJob",
	"serviceAccount", "rbac", "uninstallHook", "podSecurityContext", "tolerations", "affinity", "podLabels", "podAnnotations",
}

type mapping = map[string]jsontext.Value

// isHelmValues is true for values of our chart. Their kind is the workload's, and they have no apiVersion.
func (m manifest) isHelmValues() bool {
	var keys mapping
	if json.Unmarshal(m.whole, &keys) != nil || keys["apiVersion"] != nil || keys["metadata"] != nil {
		return false
	}
	return m.Kind == "Deployment" || m.Kind == "CronJob" || m.Kind == "" && slices.ContainsFunc(chartKeys, func(key string) bool { return keys[key] != nil })
}

// policyInValues returns the policy that the chart would install.
func (m manifest) policyInValues() (jsontext.Value, error) {
	var values struct {
		Policy   mapping        `json:"policy"`
		Subchart jsontext.Value `json:"buffer-keeper"`
	}
	if err := json.Unmarshal(m.whole, &values); err != nil {
		return nil, fmt.Errorf("it is a Helm values file: %w", decode.Explain(err))
	}
	if values.Subchart != nil {
		return manifest{whole: values.Subchart}.policyInValues()
	}
	p := values.Policy
	if p == nil {
		return nil, errors.New("it is a Helm values file with nothing under the key policy: add the policy there, or give the file that has it")
	}
	p["apiVersion"], p["kind"] = jsontext.Value(`"`+APIVersion+`"`), jsontext.Value(`"`+Kind+`"`)

	// Defaults that are no mapping stay as they are, to be refused with the other mistakes.
	defaults := mapping{"scaleDownBufferRatio": jsontext.Value(chartRatio)}
	if given := p["defaults"]; given == nil || given.Kind() == '{' && json.Unmarshal(given, &defaults) == nil {
		var err error
		if p["defaults"], err = json.Marshal(defaults, json.Deterministic(true)); err != nil {
			return nil, err
		}
	}
	return json.Marshal(p, json.Deterministic(true))
}
