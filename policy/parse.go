package policy

import (
	"bytes"
	"fmt"
	"io"
	"os"

	"github.com/go-json-experiment/json"

	"github.com/bufferkeeper/buffer-keeper/internal/decode"
)

// A list entry of three bytes takes hundreds in memory, so the file's size is not limit enough.
const maxEntries = 50_000

var strictly = json.JoinOptions(
	json.RejectUnknownMembers(true),
	json.WithUnmarshalers(json.JoinUnmarshalers(decode.Scalars, decode.Optionals, decode.Optional(parseShare))),
)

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
	if bytes.Count(document, []byte(",")) > maxEntries {
		return nil, fmt.Errorf("it has more fields and list entries than the limit of %d: move what groups share to defaults", maxEntries)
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
