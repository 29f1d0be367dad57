package main

import (
	"bufio"
	"context"
	"encoding/json"
	"fmt"
	"os"

	"k8s.io/apimachinery/pkg/runtime"
)

func (b *bench) onDumps(ctx context.Context) error {
	fmt.Println("plan -f, on JSON as kubectl prints it")
	var perMB []float64
	for _, megabytes := range []int{max(b.dumpMB/10, 1), b.dumpMB} {
		nodes, err := b.writeDump(megabytes)
		if err != nil {
			return err
		}
		used, err := b.measure(ctx, keeperProgram, "plan", "-f", b.path("dump.json"), "--scale-down-buffer-ratio=0.3")
		if err != nil {
			return err
		}
		show(fmt.Sprintf("%d MB, %d pods", megabytes, nodes*b.podsPerNode), used.String())
		perMB = append(perMB, used.cpu.Seconds()/float64(megabytes))
	}
	show("CPU per MB, large to small", fmt.Sprintf("%.2f", perMB[1]/perMB[0]))
	return nil
}

// writeDump writes a cluster of about that size, and returns how many nodes it has.
func (b *bench) writeDump(megabytes int) (nodes int, err error) {
	nodes = max(megabytes*1_000_000/(len(indented(newNode(0)))+b.podsPerNode*len(indented(newPod(100, 1)))), 1)
	file, err := os.Create(b.path("dump.json"))
	if err != nil {
		return 0, err
	}
	defer file.Close()
	w := bufio.NewWriter(file)
	fmt.Fprint(w, "{\n    \"apiVersion\": \"v1\",\n    \"items\": [", indented(newNode(0)))
	for i := 1; i < nodes; i++ {
		fmt.Fprint(w, ",", indented(newNode(i)))
	}
	for i := range nodes * b.podsPerNode {
		fmt.Fprint(w, ",", indented(newPod(i, nodes)))
	}
	fmt.Fprint(w, "\n    ],\n    \"kind\": \"List\"\n}\n")
	return nodes, w.Flush()
}

func indented(object runtime.Object) string {
	const margin = "        "
	encoded, _ := json.MarshalIndent(object, margin, "    ") // Nodes and pods always encode.
	return "\n" + margin + string(encoded)
}
