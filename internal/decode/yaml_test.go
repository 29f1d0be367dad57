package decode

import (
	"errors"
	"fmt"
	"strings"
	"testing"
	"testing/iotest"
)

const limit = 1 << 20

func documentsOf(text string) (string, error) {
	file, err := YAML(Text(strings.NewReader(text)), limit)
	return fmt.Sprintf("%s", file.Documents), err
}

var conversions = []struct{ yaml, json string }{
	{"", `[]`},
	{"---\n# nothing\n---\nnull\n", `[]`},
	{"a: 1\n---\n- b\n", `[{"a":"1"} ["b"]]`},
	{"[1.10, 007, no, 0x1F, 2026-01-01, .inf, !!binary aGk=, <<]", `[["1.10","007","no","0x1F","2026-01-01",".inf","aGk=","<<"]]`},
	{"{a: , b: ~, c: 'null', d: '', e: {}, f: []}", `[{"a":null,"b":null,"c":"null","d":"","e":{},"f":[]}]`},
	{"{1: a, true: b, null: c, '<<': d}", `[{"1":"a","true":"b","null":"c","<<":"d"}]`},
	{"a: |\r\n  \"ü\"\r\n", `[{"a":"\"ü\"\n"}]`},
	{"\xff\xfea\x00:\x00 \x00\xfc\x00", `[{"a":"ü"}]`},
	{"[&k a, {*k : *k}]", `[["a",{"a":"a"}]]`},
	{"[&x {a: 1, b: 1}, {<<: *x, a: 2}]", `[[{"a":"1","b":"1"},{"a":"2","b":"1"}]]`},
	{"{<<: [{a: 1, <<: {b: 1}}, {a: 2, b: 2, c: 2}]}", `[{"a":"1","b":"1","c":"2"}]`},
}

func TestYAMLKeepsWhatWasTyped(t *testing.T) {
	for _, test := range conversions {
		if got, err := documentsOf(test.yaml); err != nil || got != test.json {
			t.Errorf("%q: got %s, %v; want %s", test.yaml, got, err, test.json)
		}
	}
}

var refusals = []struct{ yaml, cause string }{
	{"a:\n\tb: 1", "line 2 is indented with a tab"},
	{"a:\n  b: 1\n  c: 2\n\td: 3", "line 4 is indented with a tab"},
	{"a:\n- b: 1\n\u00a0\u00a0c\n- d: 1", "line 3 has no-break spaces"},
	{"a:\u00a01\nb: 2", "line 1 has no-break spaces"},
	{"```yaml\na: 1\n```", "line 1 is a Markdown fence"},
	{"a: 1\nstart: */5 * * * *", "line 2 has a value that starts with * or @: put it in quotes"},
	{"start: @daily", "put it in quotes"},
	{"taints: [*/not-ready]", "put it in quotes"},
	{"a: 1\n# Gr\xf6\xdfe", "line 2 is not UTF-8"},
	{"a\x00:\x00", "UTF-16 with no byte-order mark"},
	{"\x1b[36ma\x1b[0m: 1", "line 1 has a control character"},
	{"a: [1, 2", "did not find expected ',' or ']'"},
	{"a: 1\nb: \"two", "or is the file cut off?"},
	{"a: 1\nb", "or is the file cut off?"},
	{"a: *missing", "unknown anchor 'missing'"},
	{"a: {{ .Values.a }}", "line 1: a key must be text: if this is a {{ template }}, render it first"},
	{"a: 1\n'a': 2", `line 2: "a" is already given in line 1`},
	{"<<: name", "line 1: << merges only mappings"},
	{"&a [*a]", "limit of 100 levels"},
	{"&a {<<: *a}", "limit of 100 levels"},
}

func TestYAMLNamesTheCause(t *testing.T) {
	for _, test := range refusals {
		if _, err := documentsOf(test.yaml); err == nil || !strings.Contains(err.Error(), test.cause) {
			t.Errorf("%q: got %v, want %s", test.yaml, err, test.cause)
		}
	}
}

func TestYAMLSizeLimit(t *testing.T) {
	doubling := func(format string) string {
		text := "- &a0 {}\n"
		for i := 1; i < 40; i++ {
			text += fmt.Sprintf("- &a%d "+format+"\n", i, i-1)
		}
		return text
	}
	for name, text := range map[string]string{
		"one byte over":    strings.Repeat("a", limit+1),
		"aliases":          doubling("[*a%d, *a%[2]d]"),
		"merges":           doubling("{<<: [*a%d, *a%[2]d]}"),
		"a long alias":     "[&a " + strings.Repeat("x", limit/2) + ", *a, *a]",
		"across documents": strings.Repeat("--- [&a "+strings.Repeat("x", limit/4)+", *a, *a]\n", 2),
	} {
		if _, err := documentsOf(text); !errors.Is(err, ErrTooLarge) {
			t.Errorf("%s: got %v, want ErrTooLarge", name, err)
		}
	}
	if _, err := documentsOf(strings.Repeat("a", limit)); err != nil {
		t.Errorf("exactly at the limit: %v", err)
	}
}

func TestYAMLDepthLimit(t *testing.T) {
	for depth, want := range map[int]string{maxDepth: "<nil>", maxDepth + 1: "limit of 100 levels", 200_000: "limit of 100 levels"} {
		_, err := documentsOf(strings.Repeat("[", depth) + "a" + strings.Repeat("]", depth))
		if !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("%d levels: got %v, want %s", depth, err, want)
		}
	}
}

func TestYAMLReportsARepeatedKeyOnce(t *testing.T) {
	_, err := documentsOf(strings.Repeat("a: 1\n", 10_000))
	if count := strings.Count(fmt.Sprint(err), "already given"); count != 1 {
		t.Errorf("reported %d times", count)
	}
}

func TestYAMLPassesOnAReadError(t *testing.T) {
	broken := errors.New("broken")
	if _, err := YAML(iotest.ErrReader(broken), limit); !errors.Is(err, broken) {
		t.Errorf("got %v, want %v", err, broken)
	}
}

func FuzzYAML(f *testing.F) {
	for _, test := range conversions {
		f.Add(test.yaml)
	}
	for _, test := range refusals {
		f.Add(test.yaml)
	}
	f.Fuzz(func(t *testing.T, text string) {
		const small = 1 << 14 // Lets an alias bomb end soon.
		file, err := YAML(Text(strings.NewReader(text)), small)
		documents := file.Documents
		if err != nil && (documents != nil || len(err.Error()) > 2000) {
			t.Fatalf("a refusal came with %d documents and %d bytes", len(documents), len(err.Error()))
		}
		for _, document := range documents {
			if !document.IsValid() {
				t.Fatalf("not JSON with unique keys: %s", document)
			}
		}
	})
}
