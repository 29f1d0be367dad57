package policy

import (
	"errors"
	"fmt"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/bufferkeeper/buffer-keeper/internal/decode"
)

// chartRatio is the one value that the chart's own values give a policy.
const chartRatio = `"0.1"`

type mapping = map[string]jsontext.Value

// isHelmValues is true for values of our chart. Their kind is the workload's, and they have no apiVersion.
func (m manifest) isHelmValues() bool {
	var keys mapping
	if json.Unmarshal(m.whole, &keys) != nil || keys["apiVersion"] != nil || keys["metadata"] != nil {
		return false
	}
	return m.Kind == "Deployment" || m.Kind == "CronJob" || m.Kind == "" && (keys["policy"] != nil || keys["image"] != nil || keys["featureGates"] != nil)
}

// policyInValues returns the policy that the chart would install.
func (m manifest) policyInValues() (jsontext.Value, error) {
	var values struct {
		Policy mapping `json:"policy"`
	}
	if err := json.Unmarshal(m.whole, &values); err != nil {
		return nil, fmt.Errorf("it is a Helm values file: %w", decode.Explain(err))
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
