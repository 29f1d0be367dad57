// Package state is the stored format of what outlives the process.
package state

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/bufferkeeper/buffer-keeper/internal/plan"
)

// The ConfigMap and its keys. The switch stands apart, so that it works while the rest is damaged.
const (
	Name      = "buffer-keeper-state"
	PausedKey = "paused"
	DataKey   = "state.json"
)

const version = 1

// Half of what a ConfigMap holds. Tenants' templates must not crowd out the orders of every group.
const maxWorkloadBytes = 512 << 10

type document struct {
	Version int `json:"version"`
	plan.State
}

// Decode returns the pause switch even with an error. A nil ConfigMap is a fresh start.
func Decode(configMap *corev1.ConfigMap) (plan.State, error) {
	if configMap == nil {
		return plan.State{}, nil
	}
	state, err := decodeData(configMap.Data[DataKey])
	if text := strings.TrimSpace(configMap.Data[PausedKey]); text != "" {
		var notBool error
		if state.Paused, notBool = strconv.ParseBool(text); notBool != nil {
			err = fmt.Errorf("has %s: %.40q: run pause or resume", PausedKey, text)
		}
	}
	if err != nil {
		return state, fmt.Errorf("ConfigMap %s/%s %w", configMap.Namespace, Name, err)
	}
	return state, nil
}

func decodeData(data string) (plan.State, error) {
	if data == "" {
		return plan.State{}, nil
	}
	var stored document
	err := json.Unmarshal([]byte(data), &stored)
	switch {
	case stored.Version > version:
		return plan.State{}, fmt.Errorf("has format version %d, and this release reads %d: upgrade, or delete it to start afresh", stored.Version, version)
	case err != nil:
		return plan.State{}, fmt.Errorf("is damaged (%w): delete it to start afresh", err)
	case stored.Version != version:
		return plan.State{}, fmt.Errorf("is damaged (%s has no version): delete it to start afresh", DataKey)
	}
	return stored.State, nil
}

// Encode returns the value of DataKey. Equal states give equal text.
func Encode(state plan.State) (string, error) {
	var err error
	if state.Workloads, err = smallestThatFit(state.Workloads); err != nil {
		return "", err
	}
	data, err := json.Marshal(document{version, state})
	return string(data), err
}

// smallestThatFit leaves out the largest shapes, which then count only while they can be read.
func smallestThatFit(workloads map[string]*plan.Workload) (map[string]*plan.Workload, error) {
	sizes := map[string]int{}
	for name, workload := range workloads {
		data, err := json.Marshal(workload)
		if err != nil {
			return nil, err
		}
		sizes[name] = len(name) + len(data)
	}
	bySize := func(a, b string) int { return cmp.Or(cmp.Compare(sizes[a], sizes[b]), cmp.Compare(a, b)) }
	fitting, total := maps.Clone(workloads), 0
	for _, name := range slices.SortedFunc(maps.Keys(sizes), bySize) {
		if total += sizes[name]; total > maxWorkloadBytes {
			delete(fitting, name)
		}
	}
	return fitting, nil
}
