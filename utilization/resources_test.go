package utilization_test

import (
	"encoding/json"
	"math"
	"reflect"
	"testing"

	. "github.com/bufferkeeper/buffer-keeper/internal/plan/fixture"
	"github.com/bufferkeeper/buffer-keeper/utilization"
)

func amounts(text string) utilization.Resources { return utilization.NewResources(List(text)) }

func expect[T any](t *testing.T, what string, got, want T) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Errorf("%s: got %v, want %v", what, got, want)
	}
}

func expectAmounts(t *testing.T, what string, got utilization.Resources, want string) {
	t.Helper()
	expect(t, what, got.List(), amounts(want).List())
}

func TestQuantitiesBecomeWholeUnits(t *testing.T) {
	for quantity, want := range map[string][2]int64{
		"1.5":                 {1500, 2},
		"100u":                {1, 1},
		"-1":                  {0, 0},
		"1Ei":                 {math.MaxInt64, 1 << 60},
		"9223372036854775807": {math.MaxInt64, math.MaxInt64},
		"1e30":                {math.MaxInt64, math.MaxInt64},
		"1e999":               {math.MaxInt64, math.MaxInt64},
	} {
		r := amounts("cpu=" + quantity + " memory=" + quantity)
		expect(t, quantity, [2]int64{r.Get("cpu"), r.Get("memory")}, want)
	}
}

func TestArithmetic(t *testing.T) {
	const textA, textB = "cpu=2 pods=1 ephemeral-storage=1Gi a.io/x=3 nvidia.com/gpu=1", "cpu=3 memory=1Gi a.io/x=1 nvidia.com/gpu=1 nvidia.com/mig-1g.5gb=2"
	a, b := amounts(textA), amounts(textB)
	expectAmounts(t, "plus", a.Plus(b), "cpu=5 memory=1Gi pods=1 ephemeral-storage=1Gi a.io/x=4 nvidia.com/gpu=2 nvidia.com/mig-1g.5gb=2")
	expectAmounts(t, "minus", a.Minus(b), "pods=1 ephemeral-storage=1Gi a.io/x=2")
	expectAmounts(t, "GPUs", b.GPUs(), "nvidia.com/gpu=1 nvidia.com/mig-1g.5gb=2")
	expect(t, "GPU count", b.GPUCount(), 3)
	expectAmounts(t, "a sum that is added to", amounts("").Plus(a).Plus(a).GPUs(), "nvidia.com/gpu=2")
	expectAmounts(t, "a afterwards", a, textA)
	expectAmounts(t, "b afterwards", b, textB)
	expectAmounts(t, "overflow", amounts("memory=6Ei a.io/x=6Ei").Plus(amounts("memory=6Ei a.io/x=6Ei")), "memory=1e30 a.io/x=1e30")
	for name, value := range a.Plus(b).All() {
		expect(t, "get "+string(name), a.Plus(b).Get(name), value)
		expect(t, "list "+string(name), !new(List(textA + " " + textB)[name]).IsZero(), true)
	}
}

func TestResourcesSurviveJSON(t *testing.T) {
	for _, text := range []string{"", "cpu=1001m memory=1000001 hugepages-2Mi=4Mi nvidia.com/gpu=8", "cpu=1e30 memory=1e30"} {
		var read utilization.Resources
		written, err := json.Marshal(amounts(text))
		expect(t, "error", err, nil)
		expect(t, "error", json.Unmarshal(written, &read), nil)
		expect(t, text, read, amounts(text))
	}
}
