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

const (
	// maxGrowth is how many times its size anchors may expand a file to, beyond one MiB.
	maxGrowth = 100
	// An entry of two bytes takes hundreds in memory. 64 MiB from kubectl have about three million.
	maxEntries = 4_000_000
)

// ErrTooLarge marks input that is past a size limit.
var ErrTooLarge = errors.New("larger than the limit")

// Text reads UTF-8, or whatever a byte-order mark announces.
func Text(r io.Reader) io.Reader {
	return transform.NewReader(r, unicode.BOMOverride(transform.Nop))
}

// Ending is how a file ends. Only a closed one shows by itself that it is whole.
type Ending int

// The endings of a file.
const (
	Closed Ending = iota
	AfterLine
	WithinLine
)

// File is YAML, converted.
type File struct {
	// Documents are those that are not empty, as JSON.
	Documents  []jsontext.Value
	Ending     Ending
	HasAnchors bool
}

// YAML makes scalars the strings that were typed, so `1.10` and `no` survive and the field's type decides what they mean.
func YAML(text io.Reader, maxBytes int) (File, error) {
	data, err := io.ReadAll(io.LimitReader(text, int64(maxBytes)+1))
	if err != nil {
		return File{}, err
	}
	return YAMLBytes(data, maxBytes)
}

// YAMLBytes is YAML for text that has been read.
func YAMLBytes(data []byte, maxBytes int) (File, error) {
	switch {
	case len(data) > maxBytes:
		return File{}, fmt.Errorf("%w of %d MiB", ErrTooLarge, maxBytes>>20)
	case entries(data) > maxEntries:
		return File{}, fmt.Errorf("%w of %d lines and entries", ErrTooLarge, maxEntries)
	}

	var file File
	decoder := yaml.NewDecoder(bytes.NewReader(data))
	// A few lines of anchors must not cost as much memory as the largest file.
	budget := min(maxBytes, (1+maxGrowth*len(data)>>20)<<20)
	convert := converter{budget: budget, tooLarge: fmt.Errorf("with its anchors expanded, it is %w of %d MiB", ErrTooLarge, budget>>20)}
	for {
		var root yaml.Node
		if err := decoder.Decode(&root); errors.Is(err, io.EOF) {
			return file, nil
		} else if err != nil {
			return File{}, explainSyntax(err, data)
		}
		document, err := convert.appendValue(nil, root.Content[0], 0)
		if err != nil {
			return File{}, err
		}
		if jsontext.Value(document).Kind() != 'n' {
			file = File{append(file.Documents, document), endingOf(root.Content[0], len(file.Documents) == 0, data), convert.sawAnchor}
		}
	}
}

// entries counts the marks that can start one, as the library builds its whole tree before we see any of it.
func entries(data []byte) int {
	count := func(mark string) int { return bytes.Count(data, []byte(mark)) }
	lines := count("\n") + count("\r") - count("\r\n") + count("\u0085") + count("\u2028") + count("\u2029")
	return lines + count(",") + count("- ") + count("? ") + count("[") + count("{") - count("{}")
}

func endingOf(lastDocument *yaml.Node, isOnly bool, data []byte) Ending {
	switch {
	case isOnly && lastDocument.Style&yaml.FlowStyle != 0:
		return Closed
	case bytes.HasSuffix(data, []byte("\n")):
		return AfterLine
	}
	return WithinLine
}
