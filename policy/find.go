package policy

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/bufferkeeper/buffer-keeper/internal/decode"
)

const (
	maxBytes     = 1 << 20 // As much as a ConfigMap holds.
	configMapKey = "policy.yaml"
	header       = "start with `apiVersion: " + APIVersion + "` and `kind: " + Kind + "`"
)

// manifest is as much of a document as tells whether the policy is in it.
type manifest struct {
	Kind  string         `json:"kind"`
	Data  jsontext.Value `json:"data"`
	Items jsontext.Value `json:"items"`

	whole jsontext.Value
}

// findPolicy returns the one policy in a file, from inside its ConfigMap or Helm values if need be.
func findPolicy(text io.Reader) (jsontext.Value, error) {
	found, err := onlyCandidate(text)
	if err != nil {
		return nil, err
	}
	if found.isHelmValues() {
		return found.policyInValues()
	}
	value := found.wrappedPolicy()
	if value == nil {
		return found.whole, nil
	}
	var inner string
	if json.Unmarshal(value, &inner) != nil {
		return nil, fmt.Errorf("key %s of the ConfigMap must be text: write `%[1]s: |`", configMapKey)
	}
	if found, err = onlyCandidate(strings.NewReader(inner)); err == nil && found.Kind == "ConfigMap" {
		err = errors.New("it holds another ConfigMap: put only the policy there")
	}
	if err != nil {
		return nil, fmt.Errorf("key %s of the ConfigMap: %w", configMapKey, err)
	}
	return found.whole, nil
}

func onlyCandidate(text io.Reader) (manifest, error) {
	file, err := decode.YAML(text, maxBytes)
	if err != nil {
		return manifest{}, err
	}
	manifests, err := manifestsOf(file.Documents)
	if err != nil {
		return manifest{}, fmt.Errorf("%w: %s", decode.Explain(err), header)
	}
	if len(manifests) == 0 {
		return manifest{}, errors.New("it is empty: " + header)
	}
	firstKind := manifests[0].Kind
	candidates := slices.DeleteFunc(manifests, func(m manifest) bool {
		return m.Kind != Kind && m.Kind != "" && m.wrappedPolicy() == nil && !m.isHelmValues()
	})
	switch len(candidates) {
	case 0:
		return manifest{}, fmt.Errorf("kind: found %.80q: want %s, or a ConfigMap with the key %s", firstKind, Kind, configMapKey)
	case 1:
		return candidates[0], nil
	default:
		return manifest{}, fmt.Errorf("it holds %d policy documents: keep one, or merge them and remove the --- between them", len(candidates))
	}
}

// manifestsOf opens the Lists that kubectl get prints.
func manifestsOf(documents []jsontext.Value) ([]manifest, error) {
	var manifests []manifest
	for _, document := range documents {
		m := manifest{whole: document}
		if err := json.Unmarshal(document, &m); err != nil {
			return nil, err
		}
		var items []jsontext.Value
		if m.Kind != "List" || json.Unmarshal(m.Items, &items) != nil {
			manifests = append(manifests, m)
			continue
		}
		listed, err := manifestsOf(items)
		if err != nil {
			return nil, err
		}
		manifests = append(manifests, listed...)
	}
	return manifests, nil
}

// wrappedPolicy is nil for anything but a ConfigMap with our key.
func (m manifest) wrappedPolicy() jsontext.Value {
	var data map[string]jsontext.Value
	if m.Kind != "ConfigMap" || json.Unmarshal(m.Data, &data) != nil {
		return nil
	}
	return data[configMapKey]
}
