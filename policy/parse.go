package policy

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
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

var strictly = json.JoinOptions(
	json.RejectUnknownMembers(true),
	json.WithUnmarshalers(json.JoinUnmarshalers(decode.Scalars, decode.Scalar(parseGivenRatio))),
)

// parseGivenRatio takes over the pointer, so that a ratio left blank is an error and not 0.
func parseGivenRatio(text string) (*Ratio, error) {
	ratio, err := parseShare(text)
	return &ratio, err
}

// Load reads a policy file, as Parse does.
func Load(path string) (*Policy, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, fmt.Errorf("policy: %w", err)
	}
	defer func() { _ = file.Close() }()
	p, err := read(file)
	if err != nil {
		return nil, fmt.Errorf("policy %s: %w", path, err)
	}
	return p, nil
}

// Parse reads, defaults and validates a policy in YAML or JSON. The policy may stand in a
// ConfigMap, under the key policy.yaml, and among other manifests.
func Parse(data []byte) (*Policy, error) {
	return read(bytes.NewReader(data))
}

func read(r io.Reader) (*Policy, error) {
	document, err := findPolicy(decode.Text(r))
	if err != nil {
		return nil, err
	}
	p := &Policy{}
	if err := json.Unmarshal(document, p, strictly); err != nil {
		return nil, decode.Explain(err)
	}
	p.setDefaults()
	if err := p.validate(); err != nil {
		return nil, err
	}
	return p, nil
}

func findPolicy(text io.Reader) (jsontext.Value, error) {
	documents, err := decode.YAML(text, maxBytes)
	if err != nil {
		return nil, err
	}
	if len(documents) == 0 {
		return nil, errors.New("it is empty: " + header)
	}
	var found []jsontext.Value
	var otherKinds []string
	for _, document := range documents {
		var manifest struct {
			Kind string `json:"kind"`
			Data struct {
				Policy *string `json:"policy.yaml"`
			} `json:"data"`
		}
		if err := json.Unmarshal(document, &manifest); err != nil {
			return nil, fmt.Errorf("%w: %s", decode.Explain(err), header)
		}
		switch {
		case manifest.Kind == "ConfigMap" && manifest.Data.Policy != nil:
			inner, err := findPolicy(strings.NewReader(*manifest.Data.Policy))
			if err != nil {
				return nil, fmt.Errorf("key %s of the ConfigMap: %w", configMapKey, err)
			}
			found = append(found, inner)
		case manifest.Kind == Kind || manifest.Kind == "":
			found = append(found, document)
		default:
			otherKinds = append(otherKinds, manifest.Kind)
		}
	}
	switch len(found) {
	case 0:
		return nil, fmt.Errorf("kind: found only %q: want %s, or a ConfigMap with the key %s", otherKinds, Kind, configMapKey)
	case 1:
		return found[0], nil
	default:
		return nil, fmt.Errorf("it holds %d policy documents: merge them, or remove the --- between them", len(found))
	}
}
