// Package decode turns files, as people save and type them, into typed values.
package decode

import (
	"bytes"
	"errors"
	"fmt"
	"io"

	"github.com/go-json-experiment/json/jsontext"
	"go.yaml.in/yaml/v3"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// maxGrowth is how many times its size anchors may expand a file to, beyond one MiB.
const maxGrowth = 100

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
	// A few lines of anchors must not cost as much memory as the largest file.
	budget := min(maxBytes, (1+maxGrowth*len(data)>>20)<<20)
	convert := converter{budget: budget, tooLarge: fmt.Errorf("with its anchors expanded, it is %w of %d MiB", ErrTooLarge, budget>>20)}
	for {
		var root yaml.Node
		if err := decoder.Decode(&root); errors.Is(err, io.EOF) {
			return documents, nil
		} else if err != nil {
			return nil, explainSyntax(err, data)
		}
		document, err := convert.appendValue(nil, root.Content[0], 0)
		if err != nil {
			return nil, err
		}
		if jsontext.Value(document).Kind() != 'n' {
			documents = append(documents, document)
		}
	}
}
