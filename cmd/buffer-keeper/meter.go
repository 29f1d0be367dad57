package main

import (
	"fmt"
	"io"
	"sync"
)

// meter shows on one line of a terminal how far some work has come. Elsewhere it shows nothing. Goroutines may share it.
type meter struct {
	mu       sync.Mutex
	terminal io.Writer
	line     string
}

func newMeter(w io.Writer) *meter {
	if isTerminal(w) {
		return &meter{terminal: w}
	}
	return &meter{terminal: io.Discard}
}

// show takes a share from 0 to 1.
func (m *meter) show(work string, done float64) { m.set(fmt.Sprintf("%s: %d%%", work, int(100*done))) }

func (m *meter) clear() { m.set("") }

func (m *meter) set(line string) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if line != m.line {
		m.line = line
		fmt.Fprint(m.terminal, eraseLine, line)
	}
}
