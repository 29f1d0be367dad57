// Package decode turns files, as people save and type them, into typed values.
package decode

import (
	"bytes"
	"errors"
	"fmt"
	"io"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"go.yaml.in/yaml/v3"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

const (
	maxDepth = 100
	// The YAML library compares every key of a mapping with every other.
	maxKeys = 10_000
)

// ErrTooLarge marks input that is past a size limit.
var ErrTooLarge = errors.New("larger than the limit")

// Text reads UTF-8, or whatever a byte-order mark announces.
func Text(r io.Reader) io.Reader {
	return transform.NewReader(r, unicode.BOMOverride(transform.Nop))
}

// YAML returns each document that is not empty as JSON. Scalars become the strings that
// were typed, so `1.10` and `no` survive and the field's type decides what they mean.
func YAML(text io.Reader, maxBytes int) ([]jsontext.Value, error) {
	tooLarge := fmt.Errorf("%w of %d MiB", ErrTooLarge, maxBytes>>20)
	data, err := io.ReadAll(io.LimitReader(text, int64(maxBytes)+1))
	if err != nil {
		return nil, err
	}
	if len(data) > maxBytes {
		return nil, tooLarge
	}

	var documents []jsontext.Value
	decoder := yaml.NewDecoder(bytes.NewReader(data))
	walk := walker{budget: maxBytes, tooLarge: fmt.Errorf("with its anchors expanded, it is %w", tooLarge)}
	for {
		var root yaml.Node
		if err := decoder.Decode(&root); errors.Is(err, io.EOF) {
			return documents, nil
		} else if err != nil {
			return nil, err
		}
		if err := walk.keepLiterals(&root, 0); err != nil {
			return nil, err
		}
		var tree any
		if err := root.Decode(&tree); err != nil {
			return nil, err
		}
		if tree == nil {
			continue
		}
		document, err := json.Marshal(tree, json.Deterministic(true))
		if err != nil {
			return nil, fmt.Errorf("the document at line %d has a key that is not text", root.Line)
		}
		documents = append(documents, document)
	}
}

type walker struct {
	budget   int
	tooLarge error
}

// keepLiterals tags scalars as strings, and enforces the limits with aliases followed.
func (w *walker) keepLiterals(node *yaml.Node, depth int) error {
	if w.budget -= len(node.Value) + 1; w.budget < 0 {
		return w.tooLarge
	}
	switch {
	case depth > maxDepth:
		return fmt.Errorf("line %d: nested deeper than the limit of %d levels", node.Line, maxDepth)
	case node.Kind == yaml.MappingNode && len(node.Content) > 2*maxKeys:
		return fmt.Errorf("line %d: more keys than the limit of %d", node.Line, maxKeys)
	case node.Kind == yaml.AliasNode:
		return w.keepLiterals(node.Alias, depth+1)
	case node.Kind == yaml.ScalarNode && node.Tag != "!!null" && node.Tag != "!!merge":
		node.Tag = "!!str"
	}
	for _, child := range node.Content {
		if err := w.keepLiterals(child, depth+1); err != nil {
			return err
		}
	}
	return nil
}
