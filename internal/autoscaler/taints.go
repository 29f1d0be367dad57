package autoscaler

import (
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
)

// Taints sorts the taints that come and go by what they say of a node.
type Taints struct {
	// Startup taints go once the node is in service, and Leaving ones come before it is removed.
	Startup, Leaving TaintPatterns
	// Condition taints follow the node's health.
	Condition TaintPatterns
}

// Plus returns the patterns of both.
func (t Taints) Plus(other Taints) Taints {
	return Taints{slices.Concat(t.Startup, other.Startup), slices.Concat(t.Leaving, other.Leaving), slices.Concat(t.Condition, other.Condition)}
}

// Match is true for a taint of any of these sorts.
func (t *Taints) Match(taint corev1.Taint) bool {
	return t.Startup.Match(taint) || t.Leaving.Match(taint) || t.Condition.Match(taint)
}

// TaintPatterns are KEY or KEY=VALUE, where * stands for any text.
type TaintPatterns []string

// Match is true if any pattern matches the taint.
func (p TaintPatterns) Match(taint corev1.Taint) bool {
	return slices.ContainsFunc(p, func(pattern string) bool {
		key, value, withValue := strings.Cut(pattern, "=")
		return glob(key, taint.Key) && (!withValue || glob(value, taint.Value))
	})
}

// glob differs from path.Match in that * also stands for a slash.
func glob(pattern, text string) bool {
	part, pattern, wild := strings.Cut(pattern, "*")
	text, found := strings.CutPrefix(text, part)
	if !wild || !found {
		return found && text == ""
	}
	for {
		if part, pattern, wild = strings.Cut(pattern, "*"); !wild {
			return strings.HasSuffix(text, part)
		}
		if _, text, found = strings.Cut(text, part); !found {
			return false
		}
	}
}
