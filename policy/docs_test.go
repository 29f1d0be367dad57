package policy

import (
	"maps"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"
)

const reference = "../docs/policy.md"

var (
	example  = regexp.MustCompile("(?s)```yaml\n(.*?)```")
	fieldRow = regexp.MustCompile("(?m)^\\| `(\\w+)` \\|([^|]*)\\|")
)

// The heading under which each type has its table.
var headings = map[reflect.Type]string{
	reflect.TypeFor[Policy]():       "Top level",
	reflect.TypeFor[Settings]():     "Settings",
	reflect.TypeFor[Group]():        "Groups",
	reflect.TypeFor[GroupKey]():     "How nodes get their group",
	reflect.TypeFor[NodeTemplate](): "Node template",
	reflect.TypeFor[Slot]():         "Slot",
	reflect.TypeFor[Schedule]():     "Schedule",
	reflect.TypeFor[Autoscaler]():   "Autoscaler",
	reflect.TypeFor[Placeholder]():  "Placeholder",
}

func section(t *testing.T, heading string) string {
	t.Helper()
	_, rest, _ := strings.Cut(readFile(t, reference), "# "+heading+"\n")
	text, _, _ := strings.Cut(rest, "\n##")
	return text
}

// documentedDefaults has an entry for each row of a section's table of fields.
func documentedDefaults(t *testing.T, heading string) map[string]string {
	t.Helper()
	cells := map[string]string{}
	for _, row := range fieldRow.FindAllStringSubmatch(section(t, heading), -1) {
		cells[row[1]] = strings.TrimSpace(row[2])
	}
	return cells
}

func jsonName(field reflect.StructField) string {
	name, _, _ := strings.Cut(field.Tag.Get("json"), ",")
	return name
}

func TestReferenceListsEveryField(t *testing.T) {
	for owner, heading := range headings {
		var want []string
		for _, field := range reflect.VisibleFields(owner) {
			// Embedded fields are listed once, among the settings.
			if !field.Anonymous && (len(field.Index) == 1 || owner == reflect.TypeFor[Settings]()) {
				want = append(want, jsonName(field))
				checkNestedFields(t, heading, field.Type)
			}
		}
		slices.Sort(want)
		if got := slices.Sorted(maps.Keys(documentedDefaults(t, heading))); !slices.Equal(got, want) {
			t.Errorf("%s, under %q, lists\n%v, want\n%v", reference, heading, got, want)
		}
	}
}

// checkNestedFields wants a type of ours with no table of its own spelled out where it is used.
func checkNestedFields(t *testing.T, heading string, nested reflect.Type) {
	t.Helper()
	for nested.Kind() == reflect.Pointer || nested.Kind() == reflect.Slice {
		nested = nested.Elem()
	}
	if headings[nested] != "" || nested.Kind() != reflect.Struct || nested.PkgPath() != reflect.TypeFor[Policy]().PkgPath() {
		return
	}
	for field := range nested.Fields() {
		if field.IsExported() && !strings.Contains(section(t, heading), "`"+jsonName(field)+"`") {
			t.Errorf("%s, under %q, lacks %s of %s", reference, heading, jsonName(field), nested.Name())
		}
	}
}

func TestReferenceGivesTheBuiltInDefaults(t *testing.T) {
	want := asJSON(t, Default())
	for key, heading := range map[string]string{"defaults": "Settings", "autoscaler": "Autoscaler", "placeholder": "Placeholder"} {
		for name, cell := range documentedDefaults(t, heading) {
			if cell == "" {
				if strings.Contains(want, `"`+name+`":`) {
					t.Errorf("%s gives no default for %s", reference, name)
				}
			} else if asJSON(t, mustParse(t, head+key+":\n  "+name+": "+strings.Trim(cell, "`"))) != want {
				t.Errorf("%s: the default of %s is not %s", reference, name, cell)
			}
		}
	}
}

func TestReferenceListsTheProvidersKeysInOrder(t *testing.T) {
	_, table, _ := strings.Cut(section(t, headings[reflect.TypeFor[GroupKey]()]), "| Platform |")
	var got, want []string
	for _, match := range regexp.MustCompile("`(.*?)`").FindAllStringSubmatch(table, -1) {
		got = append(got, match[1])
	}
	for _, key := range Default().GroupBy {
		want = append(want, key.Label+key.Annotation)
	}
	if !slices.Equal(got, want) {
		t.Errorf("%s lists\n%v, want\n%v", reference, got, want)
	}
}

func TestReferenceExamplesParse(t *testing.T) {
	examples := example.FindAllStringSubmatch(readFile(t, reference), -1)
	if len(examples) == 0 {
		t.Fatalf("found no example in %s", reference)
	}
	for _, match := range examples {
		mustParse(t, head+strings.Replace(match[1], head, "", 1))
	}
}
