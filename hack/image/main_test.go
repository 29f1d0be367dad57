package main

import (
	"archive/tar"
	"bytes"
	"debug/elf"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/google/go-containerregistry/pkg/authn"
	"github.com/google/go-containerregistry/pkg/name"
	"github.com/google/go-containerregistry/pkg/registry"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/layout"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	"github.com/google/go-containerregistry/pkg/v1/validate"
)

// standIn borrows component-base's module path, so that the version stamp has a variable to land in.
var standIn = fstest.MapFS{
	"go.mod":                    {Data: []byte("module k8s.io/component-base\n\ngo 1.26\n")},
	"version/version.go":        {Data: []byte("package version\n\nvar gitVersion = \"unset\"\n\nfunc Get() string { return gitVersion }\n")},
	"cmd/buffer-keeper/main.go": {Data: []byte("package main\n\nimport \"k8s.io/component-base/version\"\n\nfunc main() { println(version.Get()) }\n")},
}

func standInOptions(t *testing.T) options {
	t.Helper()
	source := t.TempDir()
	check(t, os.CopyFS(source, standIn))
	return options{source: source, tag: "buffer-keeper:dev", version: "v1.2.3-stamp", output: filepath.Join(t.TempDir(), "bin", "image.tar")}
}

func TestArchiveHoldsBothPlatforms(t *testing.T) {
	o := standInOptions(t)
	check(t, run(t.Context(), o, io.Discard))

	entry, index := readArchive(t, o.output)
	if got, want := entry.Annotations["io.containerd.image.name"], "docker.io/library/buffer-keeper:dev"; got != want {
		t.Errorf("image name = %q, want %q", got, want)
	}
	check(t, validate.Index(index))
	manifest, err := index.IndexManifest()
	check(t, err)
	machines := map[string]elf.Machine{}
	for _, child := range manifest.Manifests {
		image, err := index.Image(child.Digest)
		check(t, err)
		machines[child.Platform.String()] = inspect(t, image, o.version)
	}
	if len(machines) != 2 || machines["linux/amd64"] != elf.EM_X86_64 || machines["linux/arm64"] != elf.EM_AARCH64 {
		t.Errorf("binaries = %v, want one each for amd64 and arm64", machines)
	}
}

func TestArchiveIsReproducible(t *testing.T) {
	var archives [2][]byte
	for i := range archives {
		o := standInOptions(t)
		check(t, run(t.Context(), o, io.Discard))
		var err error
		archives[i], err = os.ReadFile(o.output)
		check(t, err)
	}
	if !bytes.Equal(archives[0], archives[1]) {
		t.Error("the same source in two directories gave different archives")
	}
}

func TestPushUsesDockerCredentials(t *testing.T) {
	store := registry.New(registry.Logger(log.New(io.Discard, "", 0)))
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if login, password, _ := r.BasicAuth(); login != "me" || password != "secret" {
			w.Header().Set("WWW-Authenticate", `Basic realm="test"`)
			w.WriteHeader(http.StatusUnauthorized)
			return
		}
		store.ServeHTTP(w, r)
	}))
	defer server.Close()
	host := server.Listener.Addr().String()

	config := t.TempDir()
	t.Setenv("DOCKER_CONFIG", config)
	logIn := func(credentials string) {
		auths := fmt.Appendf(nil, `{"auths":{%q:{"auth":%q}}}`, host, base64.StdEncoding.EncodeToString([]byte(credentials)))
		check(t, os.WriteFile(filepath.Join(config, "config.json"), auths, 0o600))
	}
	o := standInOptions(t)
	o.tag, o.push = host+"/buffer-keeper:v1", true

	logIn("me:wrong")
	if err := run(t.Context(), o, io.Discard); err == nil {
		t.Fatal("a refused push returned no error")
	}
	logIn("me:secret")
	check(t, run(t.Context(), o, io.Discard))

	tag, err := name.NewTag(o.tag)
	check(t, err)
	pushed, err := remote.Index(tag, remote.WithAuthFromKeychain(authn.DefaultKeychain))
	check(t, err)
	check(t, validate.Index(pushed))
	digest, err := pushed.Digest()
	check(t, err)
	if entry, _ := readArchive(t, o.output); entry.Digest != digest {
		t.Errorf("pushed %s, but the archive holds %s", digest, entry.Digest)
	}
}

func TestValidateNamesTheMistake(t *testing.T) {
	for want, o := range map[string]options{
		`--version "abc1234"`:   {tag: "keeper:v1", version: "abc1234", output: "x"},
		`--version "v1.2.3 -X"`: {tag: "keeper:v1", version: "v1.2.3 -X", output: "x"},
		`--tag "Keeper"`:        {tag: "Keeper", version: "v1.2.3", output: "x"},
		"--output":              {tag: "keeper:v1", version: "v1.2.3"},
		"names no registry":     {tag: "keeper:v1", version: "v1.2.3", output: "x", push: true},
	} {
		if _, err := o.validate(); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("validate(%+v) = %v, want %s in it", o, err, want)
		}
	}
}

func TestCompileErrorIsShown(t *testing.T) {
	o := standInOptions(t)
	check(t, os.WriteFile(filepath.Join(o.source, "version", "bad.go"), []byte("package version\n\nvar _ = missing\n"), 0o600))
	if err := run(t.Context(), o, io.Discard); err == nil || !strings.Contains(err.Error(), "undefined: missing") {
		t.Errorf("run() = %v, want the compiler's message", err)
	}
}

// inspect checks what every platform's image must be, and returns the machine that its binary is for.
func inspect(t *testing.T, image v1.Image, version string) elf.Machine {
	t.Helper()
	config, err := image.ConfigFile()
	check(t, err)
	if config.Config.User != "65532:65532" || !slices.Equal(config.Config.Entrypoint, []string{"/buffer-keeper"}) {
		t.Errorf("user = %q, entrypoint = %q", config.Config.User, config.Config.Entrypoint)
	}
	contents := mutate.Extract(image)
	defer func() { check(t, contents.Close()) }()
	files := untar(t, contents)
	file := files["buffer-keeper"]
	if len(files) != 1 || file == nil || file.Mode != 0o755 {
		t.Fatalf("files = %v, want only an executable buffer-keeper", files)
	}
	if !bytes.Contains(file.Data, []byte(version)) {
		t.Errorf("the binary lacks the version %s", version)
	}
	binary, err := elf.NewFile(bytes.NewReader(file.Data))
	check(t, err)
	if binary.Section(".interp") != nil {
		t.Error("the binary needs a dynamic loader")
	}
	return binary.Machine
}

func readArchive(t *testing.T, path string) (v1.Descriptor, v1.ImageIndex) {
	t.Helper()
	archive, err := os.ReadFile(path)
	check(t, err)
	dir := t.TempDir()
	check(t, os.CopyFS(dir, untar(t, bytes.NewReader(archive))))
	root, err := layout.ImageIndexFromPath(dir)
	check(t, err)
	manifest, err := root.IndexManifest()
	check(t, err)
	if len(manifest.Manifests) != 1 {
		t.Fatalf("the layout lists %d images, want 1", len(manifest.Manifests))
	}
	index, err := root.ImageIndex(manifest.Manifests[0].Digest)
	check(t, err)
	return manifest.Manifests[0], index
}

func untar(t *testing.T, r io.Reader) fstest.MapFS {
	t.Helper()
	files := fstest.MapFS{}
	for archive := tar.NewReader(r); ; {
		header, err := archive.Next()
		if errors.Is(err, io.EOF) {
			return files
		}
		check(t, err)
		if header.Typeflag == tar.TypeReg {
			data, err := io.ReadAll(archive)
			check(t, err)
			files[header.Name] = &fstest.MapFile{Data: data, Mode: header.FileInfo().Mode()}
		}
	}
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
