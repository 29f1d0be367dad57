package decode

import (
	"fmt"

	"github.com/go-json-experiment/json/jsontext"
	"go.yaml.in/yaml/v3"
)

const maxDepth = 100

var errTooDeep = fmt.Errorf("nested deeper than the limit of %d levels", maxDepth)

// converter writes YAML nodes as JSON. The library's own decoding has no bound: it compares
// every key of a mapping with every other, and keeps a message for each pair that is equal.
type converter struct {
	budget    int
	tooLarge  error
	sawAnchor bool
}

type member struct {
	key   string
	value *yaml.Node
}

// enter follows an alias, and charges the node to the limits.
func (c *converter) enter(node *yaml.Node, depth int) (*yaml.Node, error) {
	if node.Kind == yaml.AliasNode {
		node = node.Alias
	}
	c.sawAnchor = c.sawAnchor || node.Anchor != ""
	if c.budget -= max(len(node.Value), 1); c.budget < 0 {
		return nil, c.tooLarge
	}
	if depth > maxDepth {
		return nil, fmt.Errorf("line %d: %w", node.Line, errTooDeep)
	}
	return node, nil
}

func (c *converter) appendValue(out []byte, node *yaml.Node, depth int) ([]byte, error) {
	node, err := c.enter(node, depth)
	switch {
	case err != nil:
		return nil, err
	case node.Kind == yaml.MappingNode:
		return c.appendMapping(out, node, depth)
	case node.Kind == yaml.SequenceNode:
		return c.appendList(out, node, depth)
	case node.Tag == "!!null":
		return append(out, "null"...), nil
	default:
		return jsontext.AppendQuote(out, node.Value)
	}
}

func (c *converter) appendList(out []byte, list *yaml.Node, depth int) (_ []byte, err error) {
	out = append(out, '[')
	for i, item := range list.Content {
		if i > 0 {
			out = append(out, ',')
		}
		if out, err = c.appendValue(out, item, depth+1); err != nil {
			return nil, err
		}
	}
	return append(out, ']'), nil
}

func (c *converter) appendMapping(out []byte, mapping *yaml.Node, depth int) ([]byte, error) {
	members, err := c.appendMembers(nil, mapping, depth)
	if err != nil {
		return nil, err
	}
	out = append(out, '{')
	written := map[string]bool{}
	for i, member := range members {
		if written[member.key] {
			continue
		}
		written[member.key] = true
		if i > 0 {
			out = append(out, ',')
		}
		if out, err = jsontext.AppendQuote(out, member.key); err != nil {
			return nil, err
		}
		if out, err = c.appendValue(append(out, ':'), member.value, depth+1); err != nil {
			return nil, err
		}
	}
	return append(out, '}'), nil
}

// appendMembers lists a mapping's own members before those that it merges in: the first wins.
func (c *converter) appendMembers(members []member, mapping *yaml.Node, depth int) ([]member, error) {
	var merged []*yaml.Node
	lines := map[string]int{}
	for i := 0; i < len(mapping.Content); i += 2 {
		line, value := mapping.Content[i].Line, mapping.Content[i+1]
		key, err := c.enter(mapping.Content[i], depth)
		switch {
		case err != nil:
			return nil, err
		case key.Kind != yaml.ScalarNode:
			return nil, fmt.Errorf("line %d: a key must be text: if this is a {{ template }}, render it first", line)
		case lines[key.Value] > 0 && depth == 0 && key.Value == "apiVersion":
			return nil, fmt.Errorf("line %d: apiVersion is already given in line %d: put a line of --- between documents", line, lines[key.Value])
		case lines[key.Value] > 0:
			return nil, fmt.Errorf("line %d: %.80q is already given in line %d: remove one, or start a new list entry with a dash",
				line, key.Value, lines[key.Value])
		case key.Tag != "!!merge":
			members = append(members, member{key.Value, value})
		case value.Kind == yaml.SequenceNode:
			merged = append(merged, value.Content...)
		default:
			merged = append(merged, value)
		}
		lines[key.Value] = line
	}
	for _, reference := range merged {
		source, err := c.enter(reference, depth+1)
		if err != nil {
			return nil, err
		}
		if source.Kind != yaml.MappingNode {
			return nil, fmt.Errorf("line %d: << merges only mappings: write <<: *name", reference.Line)
		}
		if members, err = c.appendMembers(members, source, depth+1); err != nil {
			return nil, err
		}
	}
	return members, nil
}
