package dump

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"regexp"

	"github.com/bufferkeeper/buffer-keeper/internal/decode"
)

// YAML is read whole, and takes some thirty times its size. JSON is streamed.
const maxYAMLBytes = 64 << 20

var (
	// Unlike YAML in braces, JSON quotes its first key. A comment of its kind is refused as JSON.
	jsonStart = regexp.MustCompile(`^\s*([\[{][\[{\s]*"|[\[{\s]*/[/*])`)
	// kubectl prints a list's kind after its items, where it serves as YAML's closing bracket.
	listEnd = regexp.MustCompile(`"kind":"(?i:\w*List)"(,"metadata":(null|\{[^{}]*\}))?\}$`)
)

// eachObject visits the objects of a file: single ones, and the items of lists.
func eachObject(file io.Reader, visit visitor) (decode.Ending, error) {
	text := bufio.NewReader(decode.Text(file))
	if start, _ := text.Peek(text.Size()); jsonStart.Match(start) {
		return decode.Closed, newWalker(text, visit, 0).documents()
	}
	yaml, err := decode.YAML(text, maxYAMLBytes)
	switch {
	case errors.Is(err, decode.ErrTooLarge):
		return 0, fmt.Errorf("%w for YAML: use -o json, which can have any size", err)
	case err != nil:
		return 0, err
	case len(yaml.Documents) == 0:
		return 0, errors.New("it is empty: make it with " + dumpCommand)
	}
	if last := yaml.Documents[len(yaml.Documents)-1]; listEnd.Match(last[max(0, len(last)-512):]) {
		yaml.Ending = decode.Closed
	}
	for _, document := range yaml.Documents {
		err := newWalker(bytes.NewReader(document), visit, 0).documents()
		if err != nil && yaml.Ending == decode.WithinLine && !errors.Is(err, errCutOff) && !errors.Is(err, errMaybeCut) {
			return 0, fmt.Errorf("%w; or %w?", err, errMaybeCut)
		} else if err != nil {
			return 0, err
		}
	}
	return yaml.Ending, nil
}
