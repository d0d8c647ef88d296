package chevron_test

import (
	"go/parser"
	"go/token"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

// layers lists the top-level folders from the bottom up. A package may import
// from its own folder and from the layers before its own; the parts of the
// first layer may also import each other. Tests may import anything.
var layers = [][]string{
	{"types", "fault", "internal"},
	{"vector"},
	{"function", "statsfile", "objectstore"},
	{"catalog"},
	{"fileset"},
	{"logical", "parquetstore"},
	{"filewriter"},
	{"sqlfront", "substrait", "eval", "lakehouse"},
	{"costing"},
	{"rules", "physical"},
	{"engine"},
	{"flightsvc"},
	{"cmd"},
}

// confined says which folders alone may import a library.
var confined = map[string][]string{
	"github.com/sqlc-dev/darkwing": {"sqlfront"},
	"google.golang.org/grpc":       {"flightsvc", "cmd"},
	"github.com/aws":               {"objectstore", "lakehouse"},
	"github.com/Azure":             {"objectstore"},
	"google.golang.org/api":        {"objectstore"},
	"github.com/duckdb":            nil,
}

func layerOf(folder string) int {
	return slices.IndexFunc(layers, func(layer []string) bool { return slices.Contains(layer, folder) })
}

func TestImportsFollowTheLayers(t *testing.T) {
	eachSourceFile(t, func(path string) { checkImports(t, path) })
}

// eachSourceFile visits the Go files of this module, but for tests.
func eachSourceFile(t *testing.T, visit func(path string)) {
	err := fs.WalkDir(os.DirFS("."), ".", func(path string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil || path == ".":
			return err
		case entry.IsDir():
			_, notModule := os.Stat(filepath.Join(path, "go.mod"))
			if notModule == nil || entry.Name() == "testdata" || strings.HasPrefix(entry.Name(), ".") {
				return fs.SkipDir
			}
		case strings.HasSuffix(path, ".go") && !strings.HasSuffix(path, "_test.go"):
			visit(path)
		}
		return nil
	})
	if err != nil {
		t.Fatal(err)
	}
}

func checkImports(t *testing.T, path string) {
	folder, _, _ := strings.Cut(path, "/")
	layer := layerOf(folder)
	if layer < 0 {
		t.Errorf("%s is in no layer; add its folder to the list", path)
		return
	}
	file, err := parser.ParseFile(token.NewFileSet(), path, nil, parser.ImportsOnly)
	if err != nil {
		t.Fatal(err)
	}
	for _, spec := range file.Imports {
		imported := strings.Trim(spec.Path.Value, `"`)
		if own, ok := strings.CutPrefix(imported, "chevron/"); ok {
			if other, _, _ := strings.Cut(own, "/"); other != folder && layerOf(other) >= max(layer, 1) {
				t.Errorf("%s imports %s, which is not in a lower layer", path, imported)
			}
		}
		for library, folders := range confined {
			if strings.HasPrefix(imported, library) && !slices.Contains(folders, folder) {
				t.Errorf("%s imports %s, which only %v may", path, imported, folders)
			}
		}
	}
}
