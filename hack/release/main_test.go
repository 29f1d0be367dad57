package main

import (
	"archive/zip"
	"bytes"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	"sigs.k8s.io/yaml"

	"github.com/bufferkeeper/buffer-keeper/hack/toolbox"
)

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

// hostOptions have the real manifests, and a small program in place of ours, whose static build takes minutes.
func hostOptions(t *testing.T) options {
	source := t.TempDir()
	must(0, os.CopyFS(filepath.Join(source, "manifests"), os.DirFS("../../manifests")))
	must(0, os.CopyFS(source, fstest.MapFS{
		"README.md":                 {Data: []byte("# buffer-keeper\n")},
		"go.mod":                    {Data: []byte("module k8s.io/component-base\n\ngo 1.26\n")},
		"version/stamp.go":          {Data: []byte("package version\n\nvar gitVersion string\n\nfunc Print() { print(gitVersion) }\n")},
		"cmd/buffer-keeper/main.go": {Data: []byte("package main\n\nimport \"k8s.io/component-base/version\"\n\nfunc main() { version.Print() }\n")},
	}))
	return options{
		source: source, output: t.TempDir(), platforms: runtime.GOOS + "/" + runtime.GOARCH,
		version: "v1.2.3-rc.1+abc", image: "registry.example.com:5000/keeper:1.20", url: "https://example.com/get/",
	}
}

func TestReleaseForTheHost(t *testing.T) {
	o := hostOptions(t)
	must(0, run(t.Context(), o, io.Discard))
	folder := filepath.Join(o.output, o.version)
	read := func(name string) []byte { return must(os.ReadFile(filepath.Join(folder, name))) }
	output := func(program string, args ...string) string {
		command := exec.CommandContext(t.Context(), program, args...)
		command.Dir = folder
		out, err := command.CombinedOutput()
		if err != nil {
			t.Fatalf("%s: %v\n%s", command, err, out)
		}
		return string(out)
	}

	sums := string(read("checksums.txt"))
	for _, entry := range must(os.ReadDir(folder)) {
		if line := (file{data: read(entry.Name())}).checksum() + "  " + entry.Name() + "\n"; !strings.Contains(sums, line) && entry.Name() != "checksums.txt" {
			t.Errorf("the checksums lack %q", line)
		}
	}
	if must(0, run(t.Context(), o, io.Discard)); string(read("checksums.txt")) != sums {
		t.Error("a second run gives other bytes")
	}

	var plugin struct {
		Spec struct {
			Platforms []struct{ URI, SHA256, Bin string }
		}
	}
	must(0, yaml.Unmarshal(read("buffer-keeper.yaml"), &plugin))
	download := plugin.Spec.Platforms[0]
	archive := strings.TrimPrefix(download.URI, o.url)
	if download.SHA256 != (file{data: read(archive)}).checksum() {
		t.Errorf("krew has the wrong checksum: %+v", download)
	}
	if output("tar", "-xzf", archive); output("./"+download.Bin) != o.version {
		t.Error("the binary does not report the version")
	}

	helm, kubectl := must(toolbox.Path(t.Context(), "helm")), must(toolbox.Path(t.Context(), "kubectl"))
	if rendered := output(helm, "template", "buffer-keeper-1.2.3-rc.1+abc.tgz"); !strings.Contains(rendered, `image: "`+o.image+`"`) {
		t.Errorf("the chart does not name the image:\n%s", rendered)
	}
	installed := objectsIn(string(read("install.yaml")))
	kustomized := objectsIn(strings.Replace(output(kubectl, "kustomize", filepath.Join(o.source, "manifests", "deployment")), "buffer-keeper:dev", o.image, 1))
	if !strings.Contains(installed[0], `"kind":"Namespace"`) || !slices.Equal(slices.Sorted(slices.Values(installed)), slices.Sorted(slices.Values(kustomized))) {
		t.Errorf("install.yaml has\n%s\nbut kustomize gives\n%s", installed, kustomized)
	}
}

func objectsIn(manifests string) (objects []string) {
	for document := range strings.SplitSeq(manifests, "\n---\n") {
		objects = append(objects, string(must(yaml.YAMLToJSON([]byte(document+"\n")))))
	}
	return objects
}

func TestZipHoldsItsFiles(t *testing.T) {
	packed := must(zipped([]file{{"a.exe", []byte("program"), true}}))
	if got := must(fs.ReadFile(must(zip.NewReader(bytes.NewReader(packed), int64(len(packed)))), "a.exe")); string(got) != "program" {
		t.Errorf("got %q", got)
	}
}

func TestAMistakeWritesNothing(t *testing.T) {
	for want, change := range map[string]func(*options){
		"--version":            func(o *options) { o.version = "1.2.3" },
		"--image":              func(o *options) { o.image = "registry.example.com:5000/keeper" },
		"--url":                func(o *options) { o.url = "example.com" },
		"--platforms":          func(o *options) { o.platforms = "linux" },
		"build for linux/none": func(o *options) { o.platforms = "linux/none" },
	} {
		o := hostOptions(t)
		change(&o)
		if err := run(t.Context(), o, io.Discard); err == nil || !strings.Contains(err.Error(), want) || len(must(os.ReadDir(o.output))) > 0 {
			t.Errorf("got %v, want %q and no file", err, want)
		}
	}
}
