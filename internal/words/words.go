// Package words writes amounts and counts for people.
package words

import (
	"fmt"
	"math/big"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
)

// InBaseUnits converts an amount to cores, bytes or pieces, for showing it.
func InBaseUnits(resource corev1.ResourceName, amount *big.Int) float64 {
	value, _ := amount.Float64()
	if resource == corev1.ResourceCPU {
		return value / 1000
	}
	return value
}

// Format writes an amount for people: cores and pieces exactly, bytes to a tenth of their unit.
func Format(resource corev1.ResourceName, amount *big.Int) string {
	value := InBaseUnits(resource, amount)
	if resource == corev1.ResourceCPU || resource == corev1.ResourcePods || strings.Contains(string(resource), "/") {
		return strconv.FormatFloat(value, 'f', -1, 64)
	}
	unit := ""
	for _, next := range []string{"Ki", "Mi", "Gi", "Ti", "Pi", "Ei"} {
		if value >= 1024 {
			value, unit = value/1024, next
		}
	}
	return strings.TrimSuffix(strconv.FormatFloat(value, 'f', 1, 64), ".0") + unit
}

// Plural writes a count with its noun.
func Plural[T int | int64](count T, noun string) string {
	if count == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", count, noun)
}

// FirstFew lists up to three names, and marks that there are more.
func FirstFew(names []string) string {
	const shown = 3
	if len(names) > shown {
		names = append(names[:shown:shown], "...")
	}
	return strings.Join(names, ", ")
}
