package toolbox

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
)

// fromDebian unpacks a package, because installing it would need root and start a server.
func fromDebian(tool Tool, pin pin) recipe {
	return recipe{
		key: "debian-" + string(tool),
		install: func(ctx context.Context, dir string) error {
			scratch := filepath.Join(dir, "apt")
			defer os.RemoveAll(scratch)
			if err := os.MkdirAll(filepath.Join(scratch, "lists", "partial"), 0o755); err != nil {
				return err
			}
			// One broken source fails the update, but need not be the one that has the package.
			failures := aptGet(ctx, scratch, "update")
			for _, name := range pin.debian {
				err := unpack(ctx, scratch, name)
				if err == nil {
					return adopt(ctx, filepath.Join(scratch, "usr", "bin", string(tool)), filepath.Join(dir, "bin"), pin.trial)
				}
				failures = errors.Join(failures, err)
			}
			return failures
		},
	}
}

// aptGet keeps package lists of its own in dir: the system's may be missing or stale.
func aptGet(ctx context.Context, dir string, args ...string) error {
	options := []string{"-qq", "-o", "Dir::State::Lists=" + filepath.Join(dir, "lists"), "-o", "Dir::Cache=" + dir}
	cmd := exec.CommandContext(ctx, "apt-get", append(options, args...)...)
	cmd.Dir = dir
	_, err := output(cmd)
	return err
}

func unpack(ctx context.Context, dir, name string) error {
	if err := aptGet(ctx, dir, "download", name); err != nil {
		return err
	}
	entries, err := os.ReadDir(dir)
	if err != nil {
		return err
	}
	for _, entry := range entries {
		if filepath.Ext(entry.Name()) == ".deb" {
			_, err := output(exec.CommandContext(ctx, "dpkg-deb", "--extract", filepath.Join(dir, entry.Name()), dir))
			return err
		}
	}
	return fmt.Errorf("apt-get downloaded no %s", name)
}

// adopt moves an executable into bin, if it passes its trial.
func adopt(ctx context.Context, executable, bin string, trial []string) error {
	if _, err := output(exec.CommandContext(ctx, executable, trial...)); err != nil {
		return err
	}
	if err := os.Mkdir(bin, 0o755); err != nil {
		return err
	}
	return os.Rename(executable, filepath.Join(bin, filepath.Base(executable)))
}
