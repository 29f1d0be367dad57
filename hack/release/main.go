// Command release writes the files of a release. It publishes nothing, and needs no tool but Go.
package main

import (
	"context"
	"crypto/sha256"
	"errors"
	"flag"
	"fmt"
	"io"
	"net/url"
	"os"
	"os/signal"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"

	"k8s.io/apimachinery/pkg/util/version"
)

const name = "buffer-keeper"

var imagePattern = regexp.MustCompile(`^([a-z0-9][\w.:/-]*):(\w[\w.-]*)$`)

type options struct {
	source, output      string
	version, image, url string
	platforms           string
}

// file is one of a release, or of an archive.
type file struct {
	name       string
	data       []byte
	executable bool
}

func (f file) checksum() string { return fmt.Sprintf("%x", sha256.Sum256(f.data)) }

func main() {
	var o options
	flag.StringVar(&o.source, "source", ".", "the root of the buffer-keeper module")
	flag.StringVar(&o.output, "output", "bin/release", "where to make a folder named as the version")
	flag.StringVar(&o.version, "version", "", "the version, such as v1.2.3")
	flag.StringVar(&o.image, "image", "", "the image that the chart and the manifest name, as REPOSITORY:TAG")
	flag.StringVar(&o.url, "url", "", "where the archives will be served, for the krew manifest")
	flag.StringVar(&o.platforms, "platforms", "", "the platforms, such as 'linux/amd64 darwin/arm64'")
	flag.Parse()

	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := run(ctx, o, os.Stdout)
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, "release:", err)
		os.Exit(1)
	}
}

// run writes nothing until it has made every file.
func run(ctx context.Context, o options, out io.Writer) error {
	platforms, err := o.validate()
	if err != nil {
		return err
	}
	var files []file
	for _, makeFile := range []func(options) (file, error){packageChart, installManifest} {
		made, err := makeFile(o)
		if err != nil {
			return err
		}
		files = append(files, made)
	}
	var archives []archive
	for _, p := range platforms {
		fmt.Fprintf(out, "building %s/%s\n", p.os, p.arch)
		built, err := buildArchive(ctx, o, p)
		if err != nil {
			return fmt.Errorf("build for %s/%s: %w", p.os, p.arch, err)
		}
		archives, files = append(archives, built), append(files, built.file)
	}
	files = append(files, krewManifest(o, archives))

	folder := filepath.Join(o.output, o.version)
	if err := writeFolder(folder, append(files, checksums(files))); err != nil {
		return err
	}
	_, err = fmt.Fprintf(out, "wrote %s, for the image %s and downloads from %s\n", folder, o.image, o.url)
	return err
}

// validate runs before the builds, which take minutes.
func (o options) validate() (platforms []platform, err error) {
	if parsed, err := version.ParseSemantic(o.version); err != nil || o.version != "v"+parsed.String() {
		return nil, fmt.Errorf("--version %q: want one such as v1.2.3", o.version)
	}
	if !imagePattern.MatchString(o.image) {
		return nil, fmt.Errorf("--image %q: want REPOSITORY:TAG", o.image)
	}
	if parsed, err := url.Parse(o.url); err != nil || parsed.Host == "" || !strings.HasPrefix(parsed.Scheme, "http") {
		return nil, fmt.Errorf("--url %q: want one such as https://example.com/releases/v1.2.3", o.url)
	}
	for _, pair := range strings.Fields(o.platforms) {
		system, arch, found := strings.Cut(pair, "/")
		if !found {
			return nil, fmt.Errorf("--platforms: %q is not OS/ARCH", pair)
		}
		platforms = append(platforms, platform{system, arch})
	}
	if len(platforms) == 0 {
		return nil, errors.New("--platforms: want at least one, such as linux/amd64")
	}
	return platforms, nil
}

// checksums is what sha256sum --check reads.
func checksums(files []file) file {
	sums := file{name: "checksums.txt"}
	for _, f := range files {
		sums.data = fmt.Appendf(sums.data, "%s  %s\n", f.checksum(), f.name)
	}
	return sums
}

// writeFolder replaces the folder, so that no file of an earlier run stays.
func writeFolder(folder string, files []file) error {
	if err := errors.Join(os.RemoveAll(folder), os.MkdirAll(folder, 0o755)); err != nil {
		return err
	}
	for _, f := range files {
		if err := os.WriteFile(filepath.Join(folder, f.name), f.data, 0o644); err != nil {
			return err
		}
	}
	return nil
}
