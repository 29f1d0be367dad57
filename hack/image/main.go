// Command image builds the buffer-keeper image for amd64 and arm64, without a container engine.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"os/signal"
	"regexp"
	"syscall"

	"github.com/google/go-containerregistry/pkg/authn"
	"github.com/google/go-containerregistry/pkg/name"
	"github.com/google/go-containerregistry/pkg/v1/remote"
)

// component-base panics at start-up on a version that does not begin like this.
var versionPattern = regexp.MustCompile(`^v(0|[1-9]\d*)(\.(0|[1-9]\d*)){2}([-+][0-9A-Za-z.+-]+)?$`)

type options struct {
	source  string
	tag     string
	version string
	output  string
	push    bool
}

func main() {
	var o options
	flag.StringVar(&o.source, "source", "../..", "the root of the buffer-keeper module")
	flag.StringVar(&o.tag, "tag", "buffer-keeper:dev", "the image's name and tag")
	flag.StringVar(&o.version, "version", "v0.0.0-dev", "the version that the binary reports")
	flag.StringVar(&o.output, "output", "../../bin/buffer-keeper-image.tar", "where to write the OCI archive")
	flag.BoolVar(&o.push, "push", false, "also push to the tag's registry, with your Docker credentials")
	flag.Parse()
	if flag.NArg() > 0 {
		fmt.Fprintf(os.Stderr, "image: unexpected argument %q\n", flag.Arg(0))
		os.Exit(2)
	}

	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := run(ctx, o, os.Stdout)
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, "image:", err)
		os.Exit(1)
	}
}

func run(ctx context.Context, o options, out io.Writer) error {
	tag, err := o.validate()
	if err != nil {
		return err
	}
	index, err := buildIndex(ctx, o.source, o.version)
	if err != nil {
		return err
	}
	digest, err := index.Digest()
	if err != nil {
		return err
	}
	if err := writeArchive(o.output, tag, index); err != nil {
		return fmt.Errorf("write %s: %w", o.output, err)
	}
	if _, err := fmt.Fprintf(out, "wrote %s@%s to %s\n", tag, digest, o.output); err != nil || !o.push {
		return err
	}
	if err := remote.WriteIndex(tag, index, remote.WithContext(ctx), remote.WithAuthFromKeychain(authn.DefaultKeychain)); err != nil {
		return fmt.Errorf("push %s: %w", tag, err)
	}
	_, err = fmt.Fprintf(out, "pushed %s@%s\n", tag, digest)
	return err
}

// validate runs before the build, which takes minutes.
func (o options) validate() (name.Tag, error) {
	if !versionPattern.MatchString(o.version) {
		return name.Tag{}, fmt.Errorf("--version %q: want a version such as v1.2.3 or v0.0.0-dev", o.version)
	}
	if o.output == "" {
		return name.Tag{}, errors.New("--output: want a file name")
	}
	// A bare name means Docker Hub's official images, where nobody means to push.
	if written, err := name.NewTag(o.tag, name.WithDefaultRegistry("")); err == nil && o.push && written.RegistryStr() == "" {
		return name.Tag{}, fmt.Errorf("--tag %q names no registry to push to: write REGISTRY/%s", o.tag, o.tag)
	}
	tag, err := name.NewTag(o.tag)
	if err != nil {
		return name.Tag{}, fmt.Errorf("--tag %q: %w", o.tag, err)
	}
	return tag, nil
}
