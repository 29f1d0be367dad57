package main

import (
	"bytes"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"
)

// packageChart does what helm package does, and makes the release's image the default.
func packageChart(o options) (file, error) {
	chartVersion, image := strings.TrimPrefix(o.version, "v"), imagePattern.FindStringSubmatch(o.image)
	settings := map[string]map[string]string{
		"Chart.yaml":  {"version": chartVersion, "appVersion": o.version},
		"values.yaml": {"  repository": image[1], "  tag": image[2]},
	}
	var files []file
	chart := os.DirFS(filepath.Join(o.source, "manifests", "helm", name))
	err := fs.WalkDir(chart, ".", func(member string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		data, err := fs.ReadFile(chart, member)
		for key, value := range settings[member] {
			if err == nil {
				data, err = set(data, key, value)
			}
		}
		files = append(files, file{name: path.Join(name, member), data: data})
		return err
	})
	if err != nil {
		return file{}, fmt.Errorf("package the chart: %w", err)
	}
	packed, err := tarGz(files)
	return file{name: name + "-" + chartVersion + ".tgz", data: packed}, err
}

// installManifest is manifests/deployment in one file.
func installManifest(o options) (file, error) {
	documents, err := resourcesOf(filepath.Join(o.source, "manifests", "deployment"))
	if err != nil {
		return file{}, err
	}
	data, err := set(bytes.Join(documents, []byte("---\n")), " +image", o.image)
	return file{name: "install.yaml", data: data}, err
}

// resourcesOf reads a kustomization that only lists resources. One that does more is an error.
func resourcesOf(folder string) (documents [][]byte, err error) {
	var kustomization struct {
		metav1.TypeMeta
		Resources []string `json:"resources"`
	}
	data, err := os.ReadFile(filepath.Join(folder, "kustomization.yaml"))
	if err != nil {
		return nil, err
	}
	if err := yaml.UnmarshalStrict(data, &kustomization); err != nil {
		return nil, fmt.Errorf("the kustomization in %s may only list resources: %w", folder, err)
	}
	for _, resource := range kustomization.Resources {
		found := make([][]byte, 1)
		if resource = filepath.Join(folder, resource); strings.HasSuffix(resource, ".yaml") {
			found[0], err = os.ReadFile(resource)
		} else {
			found, err = resourcesOf(resource)
		}
		if err != nil {
			return nil, err
		}
		documents = append(documents, found...)
	}
	return documents, nil
}

// set changes the value in the one line whose indentation and key match a pattern. The comments stay.
func set(data []byte, key, value string) ([]byte, error) {
	lines := regexp.MustCompile(`(?m)^`+key+`: (.*)$`).FindAllSubmatchIndex(data, -1)
	if len(lines) != 1 {
		return nil, fmt.Errorf("%d lines set %q, want one", len(lines), key)
	}
	return slices.Concat(data[:lines[0][2]], []byte(strconv.Quote(value)), data[lines[0][3]:]), nil
}
