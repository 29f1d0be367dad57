package main

import (
	"maps"
	"reflect"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/google/jsonschema-go/jsonschema"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/bufferkeeper/buffer-keeper/policy"
)

const number = `[-+]?([0-9]+\.?[0-9]*|\.[0-9]+)([eE][-+]?[0-9]+)?`

// scalars may be quoted, as in the policy's reader. A pattern binds only strings, a bound only numbers.
var scalars = map[reflect.Type]jsonschema.Schema{
	reflect.TypeFor[bool]():    {Types: []string{"boolean", "string"}, Pattern: `^(true|True|TRUE|false|False|FALSE|[Yy]es|YES|[Nn]o|NO|[Oo]n|ON|[Oo]ff|OFF)$`},
	reflect.TypeFor[int32]():   {Types: []string{"integer", "string"}, Pattern: `^[-+]?[0-9]+$`},
	reflect.TypeFor[float64](): {Types: []string{"number", "string"}, Pattern: `^` + number + `$`, Minimum: new(0.0)},
	reflect.TypeFor[policy.Ratio](): {
		Types: []string{"number", "string"}, Pattern: `^(0|0?\.[0-9]+|1(\.0+)?|` + number + ` ?%)$`, Minimum: new(0.0), Maximum: new(1.0),
	},
	reflect.TypeFor[resource.Quantity](): {
		Types: []string{"number", "string"}, Pattern: `^` + number + `([numkMGTPE]|[KMGTPE]i)?$`, Minimum: new(0.0),
	},
	reflect.TypeFor[metav1.Duration](): {
		Types: []string{"string", "integer"}, Pattern: `^(0|([0-9]*\.?[0-9]+(ns|us|µs|ms|s|m|h))+)$`, Minimum: new(0.0), Maximum: new(0.0),
	},
	reflect.TypeFor[metav1.Time](): {Types: []string{"string", "null"}},
}

var choices = map[fieldName][]string{
	"Policy.APIVersion":                 {policy.APIVersion},
	"Policy.Kind":                       {policy.Kind},
	"ScalableRef.APIGroup":              {"apps", "batch"},
	"ScalableRef.Kind":                  {"Deployment", "StatefulSet", "ReplicaSet", "Job"},
	"Taint.Effect":                      {"NoSchedule", "PreferNoSchedule", "NoExecute"},
	"LabelSelectorRequirement.Operator": {"In", "NotIn", "Exists", "DoesNotExist"},
}

type builder struct {
	comments    map[fieldName]string
	place       jsontext.Pointer
	definitions map[string]*jsonschema.Schema
}

// policySchema returns the schema for the given place in a schema file.
func policySchema(comments map[fieldName]string, place jsontext.Pointer) *jsonschema.Schema {
	b := builder{comments, place, map[string]*jsonschema.Schema{}}
	schema := b.object(reflect.TypeFor[policy.Policy]())
	schema.Comment = "Generated from policy/types.go by make generate."
	schema.Description = "How much of each node group stays free."
	schema.Definitions = b.definitions
	return schema
}

func (b builder) schemaOf(t reflect.Type) *jsonschema.Schema {
	if scalar, known := scalars[t]; known {
		return &scalar
	}
	switch t.Kind() {
	case reflect.Pointer:
		return b.schemaOf(t.Elem())
	case reflect.String:
		// Not any number: Helm would turn an unquoted 1.10 into 1.1.
		return &jsonschema.Schema{Types: []string{"string", "integer", "boolean"}}
	case reflect.Slice:
		return &jsonschema.Schema{Types: []string{"array", "null"}, Items: b.item(t.Elem())}
	case reflect.Map:
		return &jsonschema.Schema{Types: []string{"object", "null"}, AdditionalProperties: b.schemaOf(t.Elem())}
	default:
		schema := b.object(t)
		schema.Type, schema.Types = "", []string{"object", "null"}
		return schema
	}
}

// item defines a list's entry once, however many lists hold it.
func (b builder) item(t reflect.Type) *jsonschema.Schema {
	if t.Kind() != reflect.Struct {
		return b.schemaOf(t)
	}
	b.definitions[t.Name()] = b.object(t)
	return &jsonschema.Schema{Ref: "#" + string(b.place) + "/definitions/" + t.Name()}
}

func (b builder) object(t reflect.Type) *jsonschema.Schema {
	object := &jsonschema.Schema{
		Type:                 "object",
		Properties:           map[string]*jsonschema.Schema{},
		AdditionalProperties: &jsonschema.Schema{Not: &jsonschema.Schema{}}, // Written as false.
	}
	for field := range t.Fields() {
		if field.Anonymous {
			embedded := b.object(field.Type)
			maps.Copy(object.Properties, embedded.Properties)
			object.PropertyOrder = append(object.PropertyOrder, embedded.PropertyOrder...)
			object.Required = append(object.Required, embedded.Required...)
			continue
		}
		name, options, _ := strings.Cut(field.Tag.Get("json"), ",")
		object.Properties[name] = b.property(fieldName(t.Name()+"."+field.Name), field.Type)
		object.PropertyOrder = append(object.PropertyOrder, name)
		if !strings.Contains(options, "omit") {
			object.Required = append(object.Required, name)
		}
	}
	return object
}

func (b builder) property(name fieldName, t reflect.Type) *jsonschema.Schema {
	property := b.schemaOf(t)
	property.Description = b.comments[name]
	for _, choice := range choices[name] {
		property.Types, property.Enum = nil, append(property.Enum, choice)
	}
	return property
}
