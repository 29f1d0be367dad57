package main

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"os/exec"
)

// release is the commit that today's daemon is measured against.
const release = "4c3a851"

// program is the name of an executable in the benchmark's folder.
type program string

const (
	keeperProgram      program = "buffer-keeper"
	releasedProgram    program = "buffer-keeper-" + release
	informerProgram    program = "informer"
	deschedulerProgram program = "descheduler"
)

// build is static, as in the image, unless CGO_ENABLED says otherwise.
func (b *bench) build(ctx context.Context, p program, folder string) error {
	build := exec.CommandContext(ctx, "go", "build", "-C", folder, "-o", b.path(string(p)), ".")
	build.Env, build.Stderr = append(os.Environ(), "CGO_ENABLED="+cmp.Or(os.Getenv("CGO_ENABLED"), "0")), os.Stderr
	if err := build.Run(); err != nil {
		return fmt.Errorf("building %s: %w", p, err)
	}
	return nil
}

func (b *bench) buildRelease(ctx context.Context) error {
	for _, args := range [][]string{
		{"git", "archive", "--prefix=release/", "--output", b.path("release.tar"), release},
		{"tar", "-xf", b.path("release.tar"), "-C", b.dir},
	} {
		if out, err := exec.CommandContext(ctx, args[0], args[1:]...).CombinedOutput(); err != nil {
			return fmt.Errorf("checking out %s: %w\n%sfetch the whole git history, or give -warm-nodes 0", release, err, out)
		}
	}
	return b.build(ctx, releasedProgram, b.path("release/cmd/buffer-keeper"))
}
