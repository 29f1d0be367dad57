package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"time"

	"github.com/prometheus/procfs"
	"k8s.io/apimachinery/pkg/util/wait"
)

const patience = 10 * time.Minute

type process struct {
	cmd     *exec.Cmd
	logFile string
	began   time.Time
	// ended is closed once err is set.
	ended chan struct{}
	err   error
}

func (b *bench) start(ctx context.Context, name program, args ...string) (*process, error) {
	log, err := os.CreateTemp(b.dir, "log-")
	if err != nil {
		return nil, err
	}
	defer log.Close()
	p := &process{cmd: exec.CommandContext(ctx, b.path(string(name)), args...), logFile: log.Name(), began: time.Now(), ended: make(chan struct{})}
	p.cmd.Stderr = log
	if err := p.cmd.Start(); err != nil {
		return nil, err
	}
	go func() {
		p.err = p.cmd.Wait()
		close(p.ended)
	}()
	return p, nil
}

func (p *process) kill() {
	_ = p.cmd.Process.Kill() // It may have ended.
	<-p.ended
}

// usage is that of a running process so far.
func (p *process) usage() (usage, error) {
	proc, err := procfs.NewProc(p.cmd.Process.Pid)
	if err != nil {
		return usage{}, p.failure(err)
	}
	stat, statErr := proc.Stat()
	status, statusErr := proc.NewStatus()
	return usage{
		peakMiB: float64(status.VmHWM) / (1 << 20), residentMiB: float64(status.VmRSS) / (1 << 20),
		cpu: time.Duration(stat.CPUTime() * float64(time.Second)), wall: time.Since(p.began),
	}, errors.Join(statErr, statusErr)
}

// usagePer repeats a step, and returns the mean of what the process took meanwhile.
func (p *process) usagePer(count int, step func() error) (usage, error) {
	before, err := p.usage()
	for i := 0; i < count && err == nil; i++ {
		err = step()
	}
	after, afterErr := p.usage()
	return after.since(before).per(count), errors.Join(err, afterErr)
}

// measure runs a program to its end. It samples the peak, as the one that wait returns includes this process's own, from before exec.
func (b *bench) measure(ctx context.Context, name program, args ...string) (used usage, err error) {
	p, err := b.start(ctx, name, args...)
	if err != nil {
		return usage{}, err
	}
	for {
		select {
		case <-time.After(10 * time.Millisecond):
			now, _ := p.usage() // It may just have ended.
			used.peakMiB = max(used.peakMiB, now.peakMiB)
		case <-p.ended:
			if p.err != nil {
				return usage{}, p.failure(p.err)
			}
			used.cpu, used.wall = p.cmd.ProcessState.UserTime()+p.cmd.ProcessState.SystemTime(), time.Since(p.began)
			return used, nil
		}
	}
}

func (p *process) await(ctx context.Context, done func() bool) error {
	err := wait.PollUntilContextTimeout(ctx, 100*time.Millisecond, patience, true, func(context.Context) (bool, error) {
		select {
		case <-p.ended:
			return false, fmt.Errorf("it ended with %s", p.cmd.ProcessState)
		default:
			return done(), nil
		}
	})
	if err != nil {
		return p.failure(err)
	}
	return nil
}

func (p *process) log() []byte {
	log, _ := os.ReadFile(p.logFile)
	return log
}

// failure adds the end of the log to an error.
func (p *process) failure(err error) error {
	log := bytes.TrimSpace(p.log())
	return fmt.Errorf("%s: %w\n%s", p.cmd.Path, err, log[max(0, len(log)-2000):])
}
