// Package boost overrides some of a group's settings for a while, with no change to the policy.
package boost

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"github.com/bufferkeeper/buffer-keeper/policy"
)

// Boost is one override. Its JSON is stored and public: add fields, never change them.
type Boost struct {
	From  time.Time `json:"from"`
	Until time.Time `json:"until"`

	ScaleDownBufferRatio *policy.Ratio `json:"scaleDownBufferRatio,omitempty"`
	EmptyNodes           *int32        `json:"emptyNodes,omitempty"`
	MaxExtraNodes        *int32        `json:"maxExtraNodes,omitempty"`
}

// ActiveAt is true from the boost's start until just before its end.
func (b Boost) ActiveAt(now time.Time) bool { return !now.Before(b.From) && now.Before(b.Until) }

// Over returns the settings with those that the boost names replaced, if it is active.
func (b Boost) Over(settings policy.Settings, now time.Time) policy.Settings {
	if b.ActiveAt(now) {
		settings.ScaleDownBufferRatio = cmp.Or(b.ScaleDownBufferRatio, settings.ScaleDownBufferRatio)
		settings.EmptyNodes = cmp.Or(b.EmptyNodes, settings.EmptyNodes)
		settings.MaxExtraNodes = cmp.Or(b.MaxExtraNodes, settings.MaxExtraNodes)
	}
	return settings
}

// Validate applies the policy's limits to what the boost sets.
func (b Boost) Validate() error {
	_, err := (&policy.Policy{Defaults: b.Over(policy.Settings{}, b.From)}).Complete()
	return err
}

func (b Boost) String() string {
	return fmt.Sprintf("the boost %s from %s until %s", b.Settings(), b.From.Format(time.RFC3339), b.Until.Format(time.RFC3339))
}

// Settings lists what the boost sets, by the policy's names.
func (b Boost) Settings() string {
	var parts []string
	if b.ScaleDownBufferRatio != nil {
		parts = append(parts, "scaleDownBufferRatio="+b.ScaleDownBufferRatio.String())
	}
	if b.EmptyNodes != nil {
		parts = append(parts, fmt.Sprint("emptyNodes=", *b.EmptyNodes))
	}
	if b.MaxExtraNodes != nil {
		parts = append(parts, fmt.Sprint("maxExtraNodes=", *b.MaxExtraNodes))
	}
	return strings.Join(parts, ",")
}

// ByGroup has at most one boost for each group. That of a group which is split by zone applies to each zone.
type ByGroup map[string]Boost
