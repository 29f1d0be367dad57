package main

import (
	"cmp"
	"fmt"
	"slices"
	"time"
)

// usage is what a process has taken.
type usage struct {
	peakMiB, residentMiB float64
	cpu, wall            time.Duration
}

func (u usage) String() string {
	return fmt.Sprintf("%6.1f MiB  %5.2f s CPU  %5.1f s", u.peakMiB, u.cpu.Seconds(), u.wall.Seconds())
}

func (u usage) shareOf(peer usage) string {
	return fmt.Sprintf("%.2f of the memory, %.2f of the CPU", u.peakMiB/peer.peakMiB, u.cpu.Seconds()/peer.cpu.Seconds())
}

func (u usage) millicores() float64 { return 1000 * u.cpu.Seconds() / u.wall.Seconds() }

// since subtracts the times of an earlier usage.
func (u usage) since(earlier usage) usage {
	u.cpu, u.wall = u.cpu-earlier.cpu, u.wall-earlier.wall
	return u
}

// per divides the times.
func (u usage) per(count int) usage {
	u.cpu, u.wall = u.cpu/time.Duration(count), u.wall/time.Duration(count)
	return u
}

// summary has the median times.
func summary(runs []usage, ofPeaks func([]float64) float64) usage {
	var peaks []float64
	var cpus, walls []time.Duration
	for _, used := range runs {
		peaks, cpus, walls = append(peaks, used.peakMiB), append(cpus, used.cpu), append(walls, used.wall)
	}
	return usage{peakMiB: ofPeaks(peaks), cpu: median(cpus), wall: median(walls)}
}

func median[T cmp.Ordered](values []T) T {
	return slices.Sorted(slices.Values(values))[len(values)/2]
}

func show(what, figures string) { fmt.Printf("  %-32s %s\n", what, figures) }
