package compat

import (
	"cmp"
	"encoding"
	"encoding/json"
	"go/constant"
	"go/types"
	"reflect"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/bufferkeeper/buffer-keeper/internal/report"
	"github.com/bufferkeeper/buffer-keeper/policy"
)

func TestPolicyFields(t *testing.T) {
	s := schema{facts: sets.New[string]()}
	s.add("policy ", reflect.TypeFor[policy.Policy]())
	wantKept(t, "policy.txt", s.facts)
}

func TestJSONFieldsAndWords(t *testing.T) {
	s := schema{facts: sets.New[string](), words: wordsByType(loadProduct(t)), isOutput: true}
	s.add("plan ", reflect.TypeFor[report.Document]())
	s.add("compare-ratios ", reflect.TypeFor[report.Comparison]())
	s.add("status ", reflect.TypeFor[report.Status]())
	wantKept(t, "json.txt", s.facts)
}

// schema describes JSON by its paths, so that Go's names and packages are free to change.
type schema struct {
	facts sets.Set[string]
	words map[string][]string
	// isOutput is true if readers rely on the fields that are always there.
	isOutput bool
}

func (s schema) add(path string, t reflect.Type) {
	switch {
	case t.Kind() == reflect.Pointer:
		s.add(path, t.Elem())
	case encodesItself(reflect.PointerTo(t)):
		s.facts.Insert(path + " is a " + t.Name())
	case t.Kind() == reflect.Struct:
		s.addFields(path, t)
	case t.Kind() == reflect.Slice:
		s.add(path+"[]", t.Elem())
	case t.Kind() == reflect.Map:
		s.addWords(path+" has the key ", t.Key())
		s.add(path+".*", t.Elem())
	default:
		s.facts.Insert(path + " is " + strings.TrimRight(t.Kind().String(), "123468"))
		s.addWords(path+" can be ", t)
	}
}

func encodesItself(t reflect.Type) bool {
	return t.Implements(reflect.TypeFor[json.Marshaler]()) || t.Implements(reflect.TypeFor[encoding.TextMarshaler]())
}

func (s schema) addFields(path string, t reflect.Type) {
	for field := range t.Fields() {
		name, options, _ := strings.Cut(field.Tag.Get("json"), ",")
		if field.Anonymous && name == "" {
			s.add(path, field.Type)
		} else if field.IsExported() && name != "-" {
			inner := path + "." + cmp.Or(name, field.Name)
			if s.add(inner, field.Type); s.isOutput && options == "" {
				s.facts.Insert(inner + " is always there")
			}
		}
	}
}

func (s schema) addWords(prefix string, t reflect.Type) {
	for _, word := range s.words[t.PkgPath()+"."+t.Name()] {
		s.facts.Insert(prefix + word)
	}
}

// wordsByType returns the string constants of each named type, from whichever package declares them.
func wordsByType(p *program) map[string][]string {
	words := map[string][]string{}
	for _, pkg := range p.packages {
		for _, name := range pkg.Scope().Names() {
			if word, ok := pkg.Scope().Lookup(name).(*types.Const); ok && word.Val().Kind() == constant.String {
				typeName := types.Unalias(word.Type()).String()
				words[typeName] = append(words[typeName], constant.StringVal(word.Val()))
			}
		}
	}
	return words
}
