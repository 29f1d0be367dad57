package decode

import (
	"errors"
	"fmt"
	"reflect"
	"regexp"
	"strconv"
	"strings"

	"github.com/agnivade/levenshtein"
	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// Explain rewords a decoding error as the field's path and the mend.
func Explain(err error) error {
	semantic, ok := errors.AsType[*json.SemanticError](err)
	if !ok {
		return err
	}
	cause := semantic.Err
	switch {
	case errors.Is(cause, json.ErrUnknownName):
		cause = unknownField(semantic.JSONPointer.LastToken(), semantic.GoType)
	case cause == nil && semantic.GoType != nil:
		cause = fmt.Errorf("want %s, got %s", describe(kindOf(semantic.GoType)), describe(semantic.JSONKind))
	case cause == nil:
		return err
	}
	if semantic.JSONPointer == "" {
		return cause
	}
	return fmt.Errorf("%s: %w", fieldPath(semantic.JSONPointer), cause)
}

var plainKey = regexp.MustCompile(`^[!-~]{1,320}$`)

func fieldPath(pointer jsontext.Pointer) string {
	var path strings.Builder
	for token := range pointer.Tokens() {
		if _, err := strconv.Atoi(token); err == nil {
			path.WriteString("[" + token + "]")
		} else if plainKey.MatchString(token) {
			path.WriteString("." + token)
		} else {
			fmt.Fprintf(&path, ".%+.80q", token) // Shows invisible characters.
		}
	}
	return strings.TrimPrefix(path.String(), ".")
}

func unknownField(name string, owner reflect.Type) error {
	if strings.Contains(name, "\u00a0") {
		return errors.New("has no-break spaces: use plain spaces")
	}
	name = fmt.Sprintf("%.80s", name) // Comparing takes time by the letter.
	var known []string
	for _, field := range reflect.VisibleFields(owner) {
		if tag, _, _ := strings.Cut(field.Tag.Get("json"), ","); tag != "" {
			known = append(known, tag)
		}
	}
	best, bestDistance := "", len(name)/4+2
	for _, candidate := range known {
		if d := levenshtein.ComputeDistance(strings.ToLower(name), strings.ToLower(candidate)); d < bestDistance {
			best, bestDistance = candidate, d
		}
	}
	if best != "" {
		return fmt.Errorf("unknown field: did you mean %s?", best)
	}
	return fmt.Errorf("unknown field: check its indentation; the fields here are %s", strings.Join(known, ", "))
}

func kindOf(t reflect.Type) jsontext.Kind {
	switch t.Kind() {
	case reflect.Struct, reflect.Map:
		return '{'
	case reflect.Slice:
		return '['
	default:
		return '"'
	}
}

func describe(kind jsontext.Kind) string {
	switch kind {
	case '{':
		return "a mapping (key: value)"
	case '[':
		return "a list ([a, b], or lines that start with a dash)"
	default:
		return "a single value"
	}
}
