package server

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"chevron/integration/workspace"
)

// Binary is the path of a chevron executable.
type Binary string

// Build returns $CHEVRON_BIN if it is set, and otherwise builds the source
// tree without cgo and with the given build tags.
func Build(ctx context.Context, tags ...string) (Binary, error) {
	if path := os.Getenv("CHEVRON_BIN"); path != "" {
		path, err := filepath.Abs(path)
		return Binary(path), err
	}
	root, err := workspace.Root()
	if err != nil {
		return "", err
	}
	path := filepath.Join(root, ".cache", "bin", strings.Join(append([]string{"chevron"}, tags...), "-"))
	build := exec.CommandContext(ctx, "go", "build", "-tags", strings.Join(tags, ","), "-o", path, "./cmd/chevron")
	build.Dir = root
	build.Env = append(os.Environ(), "CGO_ENABLED=0")
	return Binary(path), run(build)
}

// Analyze writes the statistics sidecars of a lake.
func (b Binary) Analyze(ctx context.Context, lake string) error {
	return run(exec.CommandContext(ctx, string(b), "analyze", lake))
}

func run(command *exec.Cmd) error {
	if output, err := command.CombinedOutput(); err != nil {
		return fmt.Errorf("%s: %w\n%s", command, err, output)
	}
	return nil
}
