package policy

import "testing"

func TestParseRatioIsExact(t *testing.T) {
	for text, want := range map[string]string{
		"0": "0", "0.1": "0.1", ".3": "0.3", "10%": "0.1", " 12.5 % ": "0.125", "010%": "0.1", "1e-2": "0.01",
		"0.99999999999999999999": "0.99999999999999999999",
	} {
		if got, err := ParseRatio(text); err != nil || got.String() != want {
			t.Errorf("%q: got %s, %v; want %s", text, got, err, want)
		}
	}
}

func TestParseRatioRefuses(t *testing.T) {
	for _, text := range []string{"", "%", "1", "100%", "101%", "25", "100", "-1%", "1/4", "0x0", "NaN", "10%%"} {
		if got, err := ParseRatio(text); err == nil {
			t.Errorf("%q: accepted as %s", text, got)
		}
	}
}

func TestRatReturnsACopy(t *testing.T) {
	var ratio Ratio
	if err := ratio.UnmarshalText([]byte("25%")); err != nil {
		t.Fatal(err)
	}
	if ratio.Rat().SetInt64(7); ratio.String() != "0.25" {
		t.Errorf("the ratio became %s", ratio)
	}
}
