package main

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strconv"
	"time"
)

// usage is what a process has taken.
type usage struct {
	peakMiB   float64
	cpu, wall time.Duration
}

func (u usage) String() string {
	return fmt.Sprintf("%6.1f MiB  %5.2f s CPU  %5.1f s", u.peakMiB, u.cpu.Seconds(), u.wall.Seconds())
}

// beside adds the ratios to a peer's usage, if there is one.
func (u usage) beside(peer usage) string {
	if peer.cpu == 0 {
		return u.String()
	}
	return fmt.Sprintf("%s  1/%.1f of the memory, %.2f of the CPU", u, peer.peakMiB/u.peakMiB, u.cpu.Seconds()/peer.cpu.Seconds())
}

func show(what, figures string) { fmt.Printf("  %-32s %s\n", what, figures) }

type process struct {
	cmd     *exec.Cmd
	logFile string
	began   time.Time
	peakMiB float64
}

func (b *bench) start(ctx context.Context, name program, args ...string) (*process, error) {
	log, err := os.CreateTemp(b.dir, "log-")
	if err != nil {
		return nil, err
	}
	defer log.Close()
	p := &process{cmd: exec.CommandContext(ctx, b.path(string(name)), args...), logFile: log.Name(), began: time.Now()}
	p.cmd.Stderr = log
	return p, p.cmd.Start()
}

var highWaterMark = regexp.MustCompile(`VmHWM:\s*(\d+) kB`)

// sample reads the peak from /proc, as the one that wait returns includes this process's own, from before exec.
func (p *process) sample() {
	status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", p.cmd.Process.Pid))
	if match := highWaterMark.FindSubmatch(status); match != nil {
		kilobytes, _ := strconv.ParseFloat(string(match[1]), 64)
		p.peakMiB = kilobytes / 1024
	}
}

// summary has the median times.
func summary(runs []usage, ofPeaks func([]float64) float64) usage {
	var peaks []float64
	var cpus, walls []time.Duration
	for _, used := range runs {
		peaks, cpus, walls = append(peaks, used.peakMiB), append(cpus, used.cpu), append(walls, used.wall)
	}
	return usage{ofPeaks(peaks), median(cpus), median(walls)}
}

func median[T cmp.Ordered](values []T) T {
	return slices.Sorted(slices.Values(values))[len(values)/2]
}

// measure runs a program to its end.
func (b *bench) measure(ctx context.Context, name program, args ...string) (usage, error) {
	p, err := b.start(ctx, name, args...)
	if err != nil {
		return usage{}, err
	}
	ended := make(chan error)
	go func() { ended <- p.cmd.Wait() }()
	for {
		select {
		case <-time.After(5 * time.Millisecond):
			p.sample()
		case err := <-ended:
			if err != nil {
				return usage{}, fmt.Errorf("%s: %w\n%s", name, err, p.logTail())
			}
			return usage{p.peakMiB, p.cmd.ProcessState.UserTime() + p.cmd.ProcessState.SystemTime(), time.Since(p.began)}, nil
		}
	}
}

func (p *process) log() []byte {
	log, _ := os.ReadFile(p.logFile)
	return log
}

func (p *process) logTail() []byte {
	log := bytes.TrimSpace(p.log())
	return log[max(0, len(log)-2000):]
}
