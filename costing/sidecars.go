package costing

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"strings"

	"chevron/catalog"
	"chevron/fault"
	"chevron/statsfile"
)

// read returns the summary in a sidecar, or nil if there is none of the table's columns.
// It fails only for lack of descriptors, which says nothing about the sidecar.
func (s *Statistics) read(path string, table catalog.Table) (*statsfile.File, error) {
	if s.options.Dir == "" {
		return nil, nil
	}
	summary, err := statsfile.Read(path, table.Columns())
	if fault.OutOfDescriptors(err) {
		return nil, err
	}
	if errors.Is(err, fs.ErrPermission) {
		s.options.Logger.Warn("ignoring statistics that this user may not read; analyze as the server's user",
			"table", table.Name().String(), "file", path)
	} else if err != nil && !errors.Is(err, fs.ErrNotExist) && !errors.Is(err, statsfile.ErrOtherColumns) {
		s.options.Logger.Warn("ignoring damaged statistics; analyze the table to replace them",
			"table", table.Name().String(), "file", path, "cause", err)
	}
	return summary, nil
}

// folder returns the folder of a table's sidecars. Whatever its name, that is two levels below Dir.
func (s *Statistics) folder(table catalog.Table) string { return s.folderOf(table.Name()) }

func (s *Statistics) folderOf(name catalog.Name) string {
	escape := func(name string) string { return strings.ReplaceAll(url.QueryEscape(name), ".", "%2E") }
	if name.Schema == "" {
		name.Schema = catalog.DefaultSchema
	}
	return filepath.Join(s.options.Dir, escape(name.Schema), escape(name.Table))
}

func (s *Statistics) tablePath(table catalog.Table) string {
	return filepath.Join(s.folder(table), "table"+extension)
}

func (s *Statistics) partPath(table catalog.Table, part catalog.Part) string {
	return filepath.Join(s.folder(table), partPrefix+identity(part)+extension)
}

func (s *Statistics) write(summary *statsfile.Summary, path string) error {
	if s.options.Dir == "" {
		return nil
	}
	if err := summary.Write(path); err != nil {
		return cannotWrite(err)
	}
	return nil
}

// protect makes a table's sidecars, which hold rows of it, no more readable than its files are now.
// It also removes those that a killed analysis left unfinished.
func (s *Statistics) protect(ctx context.Context, table catalog.Table) (err error) {
	if s.options.Dir == "" {
		return nil
	}
	var sources []string
	if stored, ok := table.(catalog.Stored); ok {
		sources, err = stored.LocalFiles(ctx)
	}
	if err != nil {
		return err
	}
	if err := statsfile.Protect(s.folder(table), sources); err != nil {
		return cannotWrite(err)
	}
	if err := statsfile.RemoveDrafts(s.folder(table)); err != nil {
		s.options.Logger.Warn("cannot remove unfinished statistics", "table", table.Name().String(), "cause", err)
	}
	return nil
}

func cannotWrite(cause error) error {
	return fault.New(fault.Denied, "cannot write statistics: %w; name a writable folder with --stats-dir", cause)
}

// removeOthers deletes the sidecars of parts that the table no longer has.
func (s *Statistics) removeOthers(table catalog.Table) error {
	if s.options.Dir == "" {
		return nil
	}
	current := map[string]bool{}
	for _, part := range table.Facts().Parts {
		current[s.partPath(table, part)] = true
	}
	entries, err := os.ReadDir(s.folder(table))
	if err != nil {
		return nil // writing there has failed too, and says why
	}
	for _, entry := range entries {
		path := filepath.Join(s.folder(table), entry.Name())
		if strings.HasPrefix(entry.Name(), partPrefix) && strings.HasSuffix(path, extension) && !current[path] {
			if err := os.Remove(path); err != nil && !errors.Is(err, fs.ErrNotExist) {
				return fmt.Errorf("cannot remove old statistics: %w", err)
			}
		}
	}
	return nil
}

// Forget deletes the sidecars of a table that has been dropped, since they hold some of its rows.
func (s *Statistics) Forget(name catalog.Name) error {
	s.tables.Remove(tableKey{name: name})
	if s.options.Dir == "" {
		return nil
	}
	return os.RemoveAll(s.folderOf(name))
}
