package main

import (
	"fmt"
	"io"
	"os"
	"os/signal"
	"time"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/bufferkeeper/buffer-keeper/internal/report"
	"github.com/bufferkeeper/buffer-keeper/internal/snapshot"
	"github.com/bufferkeeper/buffer-keeper/internal/snapshot/dump"
	"github.com/bufferkeeper/buffer-keeper/policy"
)

const (
	progressEvery = 250 * time.Millisecond
	eraseLine     = "\r\x1b[K"
)

func readDumps(command *cobra.Command, files []string, scope snapshot.Scope, p *policy.Policy) (*snapshot.View, error) {
	signal.Reset() // There is nothing to wind down, and a read from a pipe cannot be cancelled.
	read := dump.New(scope)
	for _, name := range files {
		input := &progress{Reader: command.InOrStdin(), name: "standard input", shown: time.Now()}
		closed, err := addFile(read, name, input)
		if err != nil {
			return nil, err
		}
		if !closed {
			fmt.Fprintf(command.ErrOrStderr(), "Warning: %s is YAML that does not end as kubectl's lists do, so a cut may not show: prefer JSON\n", report.Printable(input.name))
		}
	}
	return read.View(p, time.Now())
}

func addFile(read *dump.Files, name string, input *progress) (closed bool, err error) {
	if name != "-" {
		file, err := os.Open(name)
		if err != nil {
			return false, err
		}
		defer file.Close()
		input.Reader, input.name = file, name
		if info, err := file.Stat(); err == nil {
			input.size = info.Size()
		}
	}
	if term.IsTerminal(int(os.Stderr.Fd())) {
		input.terminal = os.Stderr
		defer fmt.Fprint(os.Stderr, eraseLine)
	}
	if closed, err = read.Add(input); err != nil {
		return false, fmt.Errorf("%s: %w", input.name, err)
	}
	return closed, nil
}

// progress shows on a terminal, if it has one, how much has been read.
type progress struct {
	io.Reader
	terminal   io.Writer
	name       string
	read, size int64
	shown      time.Time
}

func (p *progress) Read(buffer []byte) (int, error) {
	n, err := p.Reader.Read(buffer)
	if p.read += int64(n); p.terminal != nil && (err != nil || time.Since(p.shown) > progressEvery) {
		p.shown = time.Now()
		fmt.Fprintf(p.terminal, "%sReading %s: %d MiB", eraseLine, report.Printable(p.name), p.read>>20)
		if p.size > 0 {
			fmt.Fprintf(p.terminal, " (%d%%)", 100*p.read/p.size)
		}
		if err != nil { // YAML has all its work still ahead.
			fmt.Fprint(p.terminal, ", parsing")
		}
	}
	return n, err
}
