package decode

import (
	"errors"
	"testing"

	"github.com/go-json-experiment/json"
	"k8s.io/apimachinery/pkg/api/resource"
)

type sample struct {
	Flag     bool               `json:"flag,omitzero"`
	Count    int64              `json:"count,omitzero"`
	Optional *int32             `json:"optional,omitzero"`
	Amount   *resource.Quantity `json:"amount,omitzero"`
	Children []sample           `json:"children,omitzero"`
}

func TestScalarsReadValuesQuotedOrNot(t *testing.T) {
	const want = `{"flag":true,"count":7,"amount":"2"}`
	for _, text := range []string{
		`{"flag":true,"count":7,"amount":2,"optional":null}`,
		`{"flag":"True","count":" 7 ","amount":"2000m"}`,
	} {
		var read sample
		if err := json.Unmarshal([]byte(text), &read, json.WithUnmarshalers(Scalars)); err != nil {
			t.Fatalf("%s: %v", text, err)
		}
		if got, err := json.Marshal(read); err != nil || string(got) != want {
			t.Errorf("%s: got %s, %v; want %s", text, got, err, want)
		}
	}
}

func TestExplainGivesThePathAndTheMend(t *testing.T) {
	strictly := json.JoinOptions(json.RejectUnknownMembers(true), json.WithUnmarshalers(json.JoinUnmarshalers(Scalars, Optionals)))
	for text, want := range map[string]string{
		`{"optional":null}`:             "optional: has no value: give one, or remove the line",
		`{"children":[{},{"cuont":1}]}`: "children[1].cuont: unknown field: did you mean count?",
		`{"amount":"500 m"}`:            `amount: "500 m" is not a quantity: write 500m`,
		`{"amount":"."}`:                `amount: "." is not a quantity: write one such as 4, 500m or 8Gi`,
		`{"count":{"a":1}}`:             "count: want a single value, got a mapping (key: value)",
		`7`:                             "want a mapping (key: value), got a single value",
	} {
		if err := Explain(json.Unmarshal([]byte(text), new(sample), strictly)); err == nil || err.Error() != want {
			t.Errorf("%s: got %v, want %s", text, err, want)
		}
	}
}

func TestExplainLeavesOtherErrorsAlone(t *testing.T) {
	if err := Explain(ErrTooLarge); !errors.Is(err, ErrTooLarge) {
		t.Errorf("got %v", err)
	}
}
