package parquetstore

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"path"
	"runtime"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"chevron/catalog"
	"chevron/fault"
	"chevron/parquetstore/object"
	"chevron/parquetstore/scan"
	"chevron/types"
)

// snapshot is a table as one listing found it. It implements [catalog.Table].
type snapshot struct {
	scanner *scan.Scanner
	name    catalog.Name
	listing []object.Info
	columns []types.Field
	files   []*scan.File
	facts   catalog.Facts
}

// snapshot returns the table of some files: the one from last time if they are as they were.
func (c *Catalog) snapshot(ctx context.Context, root object.Info, listing []object.Info) (catalog.Table, error) {
	url := c.objects.URL(root.Path)
	if last, ok := c.store.snapshots.Get(url); ok && slices.Equal(last.listing, listing) {
		return last, nil
	}
	s := &snapshot{scanner: &c.store.scanner, name: catalog.Name{Schema: catalog.DefaultSchema, Table: tableName(root)}, listing: listing}
	if len(listing) == 0 {
		return nil, fault.New(fault.NotFound, "table %q has no data files", s.name)
	}
	var err error
	if s.files, err = c.openFiles(ctx, listing); err != nil {
		return nil, err
	}
	if err := s.bindColumns(); err != nil {
		return nil, err
	}
	s.gatherFacts(url, root)
	if s.facts.Version != "" {
		size := int64(0)
		for _, file := range s.files {
			size += file.Footer.Footprint()
		}
		c.store.snapshots.Miss(url).Fill(size, func() *snapshot { return s })
	}
	return s, nil
}

func (c *Catalog) openFiles(ctx context.Context, listing []object.Info) ([]*scan.File, error) {
	files := make([]*scan.File, len(listing))
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(2 * runtime.GOMAXPROCS(0))
	for i, info := range listing {
		group.Go(func() (err error) {
			defer fault.Recover(&err)
			if err = ctx.Err(); err == nil {
				files[i] = new(scan.File)
				files[i].Footer, err = c.store.footers.Open(ctx, c.objects, info)
			}
			return err
		})
	}
	return files, group.Wait()
}

// bindColumns takes the columns from the first file, and requires them of the others.
func (s *snapshot) bindColumns() error {
	first := s.files[0].Footer
	s.columns = first.Schema.Fields()
	for _, file := range s.files {
		if !slices.Equal(file.Footer.Schema.Fields(), s.columns) {
			return fault.New(fault.Unsupported, "files %q and %q of table %q have different columns", first.Path, file.Footer.Path, s.name)
		}
		for _, node := range file.Footer.Schema.Columns {
			file.Columns = append(file.Columns, scan.Source{Node: node})
		}
	}
	return nil
}

func (s *snapshot) gatherFacts(url string, root object.Info) {
	s.facts = catalog.Facts{RowsExact: true, Columns: make([]catalog.ColumnFacts, len(s.columns))}
	identities, rowID := []byte(url), int64(0)
	for _, file := range s.files {
		part := catalog.Part{Path: path.Base(root.Path), Version: file.Footer.Version, Rows: file.Rows()}
		if root.Folder {
			part.Path = strings.TrimPrefix(file.Footer.Path, root.Path+"/")
		}
		s.facts.Parts, s.facts.Rows = append(s.facts.Parts, part), s.facts.Rows+part.Rows
		file.FirstRowID, rowID = rowID, rowID+file.Footer.Rows
		identities = append(append(identities, 0), file.Footer.Identity.Value()...)
	}
	if !slices.ContainsFunc(s.listing, func(info object.Info) bool { return info.Fresh }) {
		digest := sha256.Sum256(identities)
		s.facts.Version = hex.EncodeToString(digest[:16])
	}
	for i := range s.columns {
		s.facts.Columns[i] = scan.ColumnFacts(s.files, i)
	}
}

func (s *snapshot) Name() catalog.Name     { return s.name }
func (s *snapshot) Columns() []types.Field { return s.columns }
func (s *snapshot) Facts() *catalog.Facts  { return &s.facts }

func (s *snapshot) Scan(ctx context.Context, request *catalog.ScanRequest) (catalog.Scan, error) {
	files := s.files
	if request.Parts != nil {
		files = make([]*scan.File, len(request.Parts))
		for i, part := range slices.Sorted(slices.Values(request.Parts)) {
			files[i] = s.files[part]
		}
	}
	return s.scanner.Plan(ctx, s, files, request)
}
