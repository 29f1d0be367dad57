package compat

import (
	"go/ast"
	"go/importer"
	"go/parser"
	"go/token"
	"go/types"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/bufferkeeper/buffer-keeper/test/rig"
)

const module = "github.com/bufferkeeper/buffer-keeper/"

// program is type-checked source. It uses the standard library's importer, which reads what the same Go has compiled.
type program struct {
	files    *token.FileSet
	packages map[string]*types.Package
	info     types.Info
	// compiled has the packages that were not checked from source.
	compiled types.Importer
}

var product *program

// loadProduct returns today's binary, with every package of ours that it imports.
func loadProduct(t *testing.T) *program {
	t.Helper()
	if product != nil {
		return product
	}
	list := exec.Command("go", "list", "-C", rig.Root(), "-deps", "-export",
		"-f", `{{.ImportPath}}|{{.Export}}|{{.Dir}}|{{join .GoFiles "|"}}`, "./cmd/buffer-keeper", "./policy", "./utilization", "./keeper")
	list.Stderr = os.Stderr
	listed, err := list.Output()
	rig.Must(t, err)

	exports := map[string]string{}
	p := newProgram(importer.ForCompiler(token.NewFileSet(), "gc", func(path string) (io.ReadCloser, error) { return os.Open(exports[path]) }))
	for line := range strings.Lines(string(listed)) { // A package follows those that it imports.
		fields := strings.Split(strings.TrimSpace(line), "|")
		path, dir, names := fields[0], fields[2], fields[3:]
		if exports[path] = fields[1]; strings.HasPrefix(path, module) {
			p.check(t, types.Config{}, path, dir, names...)
		}
	}
	product = p
	return p
}

func newProgram(compiled types.Importer) *program {
	return &program{token.NewFileSet(), map[string]*types.Package{}, types.Info{Types: map[ast.Expr]types.TypeAndValue{}}, compiled}
}

func (p *program) Import(path string) (*types.Package, error) {
	if checked := p.packages[path]; checked != nil {
		return checked, nil
	}
	return p.compiled.Import(path)
}

func (p *program) check(t *testing.T, config types.Config, path, dir string, names ...string) *types.Package {
	t.Helper()
	var files []*ast.File
	for _, name := range names {
		file, err := parser.ParseFile(p.files, filepath.Join(dir, name), nil, parser.SkipObjectResolution)
		rig.Must(t, err)
		files = append(files, file)
	}
	config.Importer = p
	checked, err := config.Check(path, p.files, files, &p.info)
	rig.Must(t, err)
	p.packages[path] = checked
	return checked
}
