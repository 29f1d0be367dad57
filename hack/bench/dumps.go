package main

import (
	"bufio"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"os"

	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/yaml"
)

// listFormat is how kubectl prints a list.
type listFormat struct {
	name, start, between, end string
	item                      func(runtime.Object) string
}

var listFormats = []listFormat{
	{"JSON", "{\n    \"apiVersion\": \"v1\",\n    \"items\": [", ",", "\n    ],\n    \"kind\": \"List\"\n}\n", indented},
	{"YAML", "apiVersion: v1\nitems:\n", "", "kind: List\n", dashed},
}

func (b *bench) onDumps(ctx context.Context) error {
	for _, format := range listFormats {
		fmt.Printf("plan -f, on %s as kubectl prints it\n", format.name)
		var perPod []float64
		for _, megabytes := range []int{max(b.dumpMB/10, 1), b.dumpMB} {
			nodes := max(megabytes*1_000_000/(len(indented(newNode(0)))+b.podsPerNode*len(indented(newPod(100, 1)))), 1)
			size, err := b.writeDump(format, nodes)
			if err != nil {
				return err
			}
			used, err := b.measure(ctx, keeperProgram, "plan", "-f", b.path("dump"), "--scale-down-buffer-ratio=0.3")
			if err != nil {
				return err
			}
			show(fmt.Sprintf("%d MB, %d pods", size/1_000_000, nodes*b.podsPerNode), used.String())
			perPod = append(perPod, used.cpu.Seconds()/float64(nodes*b.podsPerNode))
		}
		show("CPU per pod, large to small", fmt.Sprintf("%.2f", perPod[1]/perPod[0]))
	}
	return nil
}

// writeDump writes a cluster of that many nodes, and returns its size in bytes.
func (b *bench) writeDump(format listFormat, nodes int) (size int64, err error) {
	file, err := os.Create(b.path("dump"))
	if err != nil {
		return 0, err
	}
	defer file.Close()
	w := bufio.NewWriter(file)
	fmt.Fprint(w, format.start, format.item(newNode(0)))
	for i := 1; i < nodes; i++ {
		fmt.Fprint(w, format.between, format.item(newNode(i)))
	}
	for i := range nodes * b.podsPerNode {
		fmt.Fprint(w, format.between, format.item(newPod(i, nodes)))
	}
	fmt.Fprint(w, format.end)
	if err := w.Flush(); err != nil {
		return 0, err
	}
	return file.Seek(0, io.SeekCurrent)
}

func indented(object runtime.Object) string {
	const margin = "        "
	encoded, _ := json.MarshalIndent(object, margin, "    ") // Nodes and pods always encode.
	return "\n" + margin + string(encoded)
}

func dashed(object runtime.Object) string {
	encoded, _ := yaml.Marshal([]runtime.Object{object}) // As above.
	return string(encoded)
}
