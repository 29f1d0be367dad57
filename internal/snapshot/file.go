package snapshot

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"regexp"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/bufferkeeper/buffer-keeper/internal/decode"
)

// YAML is read whole, and takes some thirty times its size. JSON is streamed.
const maxYAMLBytes = 64 << 20

var (
	// Unlike YAML in braces, JSON quotes its first key. A comment of its kind is refused as JSON.
	jsonStart = regexp.MustCompile(`^\s*([\[{][\[{\s]*"|[\[{\s]*/[/*])`)
	// kubectl prints a list's kind after its items, where it serves as YAML's closing bracket.
	listEnd = regexp.MustCompile(`"kind":"\w*List"(,"metadata":(null|\{[^{}]*\}))?\}$`)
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
	for _, document := range yaml.Documents {
		if err := newWalker(bytes.NewReader(document), visit, 0).documents(); err != nil {
			return 0, err
		}
	}
	if last := yaml.Documents[len(yaml.Documents)-1]; listEnd.Match(last[max(0, len(last)-512):]) {
		return decode.Closed, nil
	}
	return yaml.Ending, nil
}

// lastObject is what tells a cut in a file that has no closing mark.
type lastObject struct {
	name string
	// lacks is a field that the API server gives each such object near its end.
	lacks  string
	served bool
}

func asLast(object metav1.Object) lastObject {
	last := lastObject{name: object.GetName(), served: object.GetUID() != ""}
	switch object := object.(type) {
	case *corev1.Pod:
		if object.Status.Phase == "" {
			last.lacks = "status.phase"
		}
	case *corev1.Node:
		if object.Status.NodeInfo == (corev1.NodeSystemInfo{}) {
			last.lacks = "status.nodeInfo"
		}
	}
	return last
}

// check lets a file pass whose objects someone has typed, or whose last line break is lost, but not both.
func (l lastObject) check(ending decode.Ending) error {
	switch {
	case ending == decode.Closed || l.lacks == "":
		return nil
	case l.served:
		return fmt.Errorf("its last object, %.253q, has no %s, so %w", l.name, l.lacks, errCutOff)
	case ending == decode.WithinLine:
		return fmt.Errorf("it looks cut off within a line of %.253q: make the dump again, or end it with a line break", l.name)
	}
	return nil
}
