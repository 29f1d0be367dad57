package main

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"compress/gzip"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"
)

// Every entry has this time, so that the same source gives the same bytes. zip can store no earlier one.
var epoch = time.Date(1980, 1, 1, 0, 0, 0, 0, time.UTC)

type platform struct{ os, arch string }

// archive is the download for one platform.
type archive struct {
	file
	platform
	binary string
}

func buildArchive(ctx context.Context, o options, p platform) (archive, error) {
	built, pack, extension := archive{platform: p, binary: name}, tarGz, "tar.gz"
	if p.os == "windows" {
		built.binary, pack, extension = name+".exe", zipped, "zip"
	}
	built.name = fmt.Sprintf("%s_%s_%s_%s.%s", name, o.version, p.os, p.arch, extension)
	readme, err := os.ReadFile(filepath.Join(o.source, "README.md"))
	if err != nil {
		return built, err
	}
	binary, err := compile(ctx, o, p)
	if err != nil {
		return built, err
	}
	built.data, err = pack([]file{{built.binary, binary, true}, {"README.md", readme, false}})
	return built, err
}

// compile builds as hack/image does, which is a module of its own: a static binary with no paths or git state.
func compile(ctx context.Context, o options, p platform) ([]byte, error) {
	scratch, err := os.MkdirTemp("", name+"-release-")
	if err != nil {
		return nil, err
	}
	defer func() { _ = os.RemoveAll(scratch) }()

	binary := filepath.Join(scratch, name)
	build := exec.CommandContext(ctx, "go", "-C", o.source, "build", "-trimpath", "-buildvcs=false", "-o", binary,
		"-ldflags=-s -w -X k8s.io/component-base/version.gitVersion="+o.version, "./cmd/"+name)
	build.Env = append(build.Environ(), "CGO_ENABLED=0", "GOOS="+p.os, "GOARCH="+p.arch, "GOAMD64=v1", "GOARM64=v8.0")
	if output, err := build.CombinedOutput(); err != nil {
		return nil, fmt.Errorf("%w\n%s", err, output)
	}
	return os.ReadFile(binary)
}

func (f file) mode() fs.FileMode {
	if f.executable {
		return 0o755
	}
	return 0o644
}

func tarGz(files []file) ([]byte, error) {
	var packed bytes.Buffer
	compressor := gzip.NewWriter(&packed)
	w := tar.NewWriter(compressor)
	for _, f := range files {
		if err := w.WriteHeader(&tar.Header{Name: f.name, Size: int64(len(f.data)), Mode: int64(f.mode()), ModTime: epoch}); err != nil {
			return nil, err
		}
		if _, err := w.Write(f.data); err != nil {
			return nil, err
		}
	}
	err := errors.Join(w.Close(), compressor.Close())
	return packed.Bytes(), err
}

func zipped(files []file) ([]byte, error) {
	var packed bytes.Buffer
	w := zip.NewWriter(&packed)
	for _, f := range files {
		header := &zip.FileHeader{Name: f.name, Method: zip.Deflate, Modified: epoch}
		header.SetMode(f.mode())
		entry, err := w.CreateHeader(header)
		if err != nil {
			return nil, err
		}
		if _, err := entry.Write(f.data); err != nil {
			return nil, err
		}
	}
	err := w.Close()
	return packed.Bytes(), err
}

// krewManifest makes the binary the plugin kubectl buffer-keeper.
func krewManifest(o options, archives []archive) file {
	text := fmt.Appendf(nil, `apiVersion: krew.googlecontainertools.github.com/v1alpha2
kind: Plugin
metadata:
  name: %s
spec:
  version: %s
  shortDescription: Keep a share of each node group free
  description: Plans, shows and steers the room that buffer-keeper keeps free, so that pods start at once.
  platforms:
`, name, o.version)
	for _, a := range archives {
		text = fmt.Appendf(text, `  - selector:
      matchLabels: {os: %s, arch: %q}
    uri: %q
    sha256: %q
    bin: %s
`, a.os, a.arch, strings.TrimSuffix(o.url, "/")+"/"+a.name, a.checksum(), a.binary)
	}
	return file{name: name + ".yaml", data: text}
}
