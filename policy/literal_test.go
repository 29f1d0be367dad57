package policy

import (
	"reflect"
	"strings"
	"testing"
	"time"
)

func TestALiteralGetsTheDefaultsOfAFile(t *testing.T) {
	literal := func() *Policy {
		return &Policy{Groups: []Group{{Name: "web", Settings: Settings{Targets: Targets{SpareNodes: new(int32(2))}}}}}
	}
	want, given := Default(), literal()
	want.Groups = literal().Groups
	if got, err := given.Complete(); err != nil || !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v, %v", got, err)
	}
	if got := given.SettingsAt("web", time.Now()); !reflect.DeepEqual(got, want.SettingsAt("web", time.Now())) {
		t.Errorf("the settings are %+v", got)
	}
	if !reflect.DeepEqual(given, literal()) {
		t.Errorf("the caller's policy has become %+v", given)
	}
}

func TestAnInvalidLiteralNamesItsMistake(t *testing.T) {
	for want, p := range map[string]*Policy{
		"is nil":                 nil,
		"kind: must be":          {Kind: "Other"},
		"defaults.maxRefillStep": {Defaults: Settings{MaxRefillStep: new(int32(0))}},
		"groups[0].name":         {Groups: []Group{{}}},
		"defaults.slots[0]":      {Defaults: Settings{Targets: Targets{Slots: []Slot{{}}}}},
		"defaults.schedules[0]":  {Defaults: Settings{Schedules: []Schedule{{}}}},
	} {
		if _, err := p.Complete(); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

// A new setting with a built-in default fails here until withDefaults looks for it.
func TestSettingsAtRestoresAnyOneDefault(t *testing.T) {
	for _, field := range reflect.VisibleFields(reflect.TypeFor[Settings]()) {
		p := Default()
		reflect.ValueOf(&p.Defaults).Elem().FieldByIndex(field.Index).SetZero()
		if got := p.SettingsAt("web", time.Time{}); !reflect.DeepEqual(got, Default().Defaults) {
			t.Errorf("without %s: got %+v", field.Name, got)
		}
	}
}

func TestSettingsAtAllocatesNothingForACompletePolicy(t *testing.T) {
	p := Default()
	p.Groups = []Group{{Name: "web"}}
	if allocations := testing.AllocsPerRun(10, func() { p.SettingsAt("web", time.Time{}) }); allocations > 0 {
		t.Errorf("%v allocations", allocations)
	}
}
