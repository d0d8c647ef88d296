package viewstore

import (
	"cmp"
	"context"
	"fmt"
	"path"
	"slices"
	"strconv"

	"github.com/zeebo/xxh3"

	"chevron/catalog"
	"chevron/fault"
	"chevron/lakehouse/format"
	"chevron/objectstore"
	"chevron/parquetstore"
	"chevron/parquetstore/scan"
	"chevron/types"
)

// StoredType returns the type in which files hold a column. Parquet's own intervals lack signs and microseconds.
func StoredType(t types.Type) types.Type {
	switch t.Kind {
	case types.KindInterval:
		return types.Varchar
	case types.KindList:
		return types.List(StoredType(t.Element()))
	case types.KindMap:
		entry := t.Element().Fields()
		return types.Map(StoredType(entry[0].Type), StoredType(entry[1].Type))
	case types.KindStruct:
		var members []types.Field
		for _, member := range t.Fields() {
			members = append(members, types.Field{Name: member.Name, Type: StoredType(member.Type)})
		}
		return types.Struct(members...)
	}
	return t
}

func storedName(column int) string { return "c" + strconv.Itoa(column) }

// targetOf says how to read a column, or a member of one, that has a name in the files.
func targetOf(field types.Field, stored string) scan.Target {
	target := scan.Target{Field: field, Names: []string{stored}}
	if field.Type == types.Duration || field.Type.Kind == types.KindEnum {
		target.StandIn = types.Varchar
	}
	for i, member := range field.Type.Fields() {
		target.Members = append(target.Members, targetOf(member, cmp.Or(member.Name, "element"+strconv.Itoa(i+1))))
	}
	return target
}

// rowFolder is the files of one view's rows, for one goroutine.
type rowFolder struct {
	*Store
	path    string
	columns []types.Field
	// doubts is how often the files have been suspected. Each time they are checked anew.
	doubts int64
	// stat describes a file by its name.
	stat func(ctx context.Context, name string) (objectstore.Info, error)
	// sound has the versions that match their checksums.
	sound map[string]objectstore.Info
}

func (s *Store) newRowFolder(folder string, columns []types.Field) *rowFolder {
	stat := func(ctx context.Context, name string) (objectstore.Info, error) {
		return s.objects.Stat(objectstore.Unsettled(ctx), path.Join(folder, name))
	}
	return &rowFolder{Store: s, path: folder, columns: columns, stat: stat, sound: map[string]objectstore.Info{}}
}

// list has the files that are there now described by one request, in place of one each.
func (f *rowFolder) list(ctx context.Context) error {
	listed, err := f.listFolder(ctx, f.path, anyName)
	statAnew := f.stat
	f.stat = func(ctx context.Context, name string) (objectstore.Info, error) {
		isNamed := func(info objectstore.Info) bool { return path.Base(info.Path) == name }
		if i := slices.IndexFunc(listed, isNamed); i >= 0 {
			return listed[i], nil
		}
		return statAnew(ctx, name)
	}
	return err
}

// isDamage reports whether an error is about a file, and not about the moment at which it was read.
func isDamage(err error) bool {
	code := fault.CodeOf(err)
	return err != nil && !fault.OutOfDescriptors(err) &&
		(code == fault.NotFound || code == fault.Corrupt || code == fault.Changed)
}

// areSound reports whether some files are there and match their checksums.
func (f *rowFolder) areSound(ctx context.Context, files []file) (bool, error) {
	for _, listed := range files {
		if err := f.check(ctx, listed); isDamage(err) {
			return false, nil
		} else if err != nil {
			return false, err
		}
	}
	return true, nil
}

// checkedFile names the outcome of reading a version of a file for its checksum.
type checkedFile struct {
	url, version string
	doubts       int64
}

func (f *rowFolder) check(ctx context.Context, listed file) error {
	if _, isChecked := f.sound[listed.Name]; isChecked {
		return nil
	}
	info, err := f.stat(ctx, listed.Name)
	if err != nil {
		return err
	}
	if info.Size != listed.Bytes {
		return damaged("a file of its rows has another size")
	}
	read := func() (string, int64, error) {
		const entryBytes = 256
		sum, err := f.checksumOf(ctx, info)
		return sum, entryBytes, err
	}
	var sum string
	if info.Fresh {
		sum, _, err = read()
	} else {
		sum, err = parquetstore.Derive(f.files, checkedFile{f.objects.URL(info.Path), info.Version, f.doubts}, read)
	}
	if err != nil {
		return err
	}
	if sum != listed.Checksum {
		return damaged("a file of its rows does not match its checksum")
	}
	f.sound[listed.Name] = info
	return nil
}

func (s *Store) checksumOf(ctx context.Context, info objectstore.Info) (string, error) {
	// That much is worth a request to a bucket, and is read long before a cancel is due.
	const chunkBytes = 4 << 20
	account := s.files.Account("checking the rows of a materialized view")
	defer account.Close()
	if err := account.Reserve(min(info.Size, chunkBytes)); err != nil {
		return "", err
	}
	hash, buffer := xxh3.New(), make([]byte, min(info.Size, chunkBytes))
	for offset := int64(0); offset < info.Size; offset += chunkBytes {
		chunk := buffer[:min(chunkBytes, info.Size-offset)]
		if err := cmp.Or(ctx.Err(), s.objects.Read(ctx, info, offset, chunk)); err != nil {
			return "", err
		}
		_, _ = hash.Write(chunk) // it never fails
	}
	return checksumText(hash.Sum128()), nil
}

// open returns some files as a table: the one from last time, if they are the same. A scan reads the very versions
// that were checked, or fails.
func (f *rowFolder) open(ctx context.Context, name catalog.Name, files []file) (catalog.Table, error) {
	infos := make([]objectstore.Info, len(files))
	for i, listed := range files {
		if err := f.check(ctx, listed); err != nil {
			return nil, err
		}
		infos[i] = f.sound[listed.Name]
	}
	key := fmt.Sprintf("materialized %q %q", f.objects.URL(f.path), name)
	version := objectstore.VersionOf(fmt.Sprint(key, f.columns, f.doubts), infos...)
	table, err := f.files.Remember(ctx, key, version, func(*parquetstore.Snapshot) (*parquetstore.Snapshot, error) {
		m := parquetstore.Manifest{Name: name, Columns: f.columns, Objects: f.objects, Version: version}
		m.Parts = make([]*parquetstore.Part, len(infos))
		err := objectstore.ForEach(ctx, f.objects, len(infos), func(ctx context.Context, i int) (err error) {
			m.Parts[i], err = f.newPart(ctx, infos[i], f.columns)
			return err
		})
		if err != nil {
			return nil, err
		}
		for _, part := range m.Parts {
			m.Bytes += part.Footprint()
		}
		return f.files.NewSnapshot(m, nil), nil
	})
	if err != nil {
		return nil, err
	}
	return table, nil
}

func (s *Store) newPart(ctx context.Context, info objectstore.Info, columns []types.Field) (*parquetstore.Part, error) {
	targets := make([]scan.Target, len(columns))
	for i, column := range columns {
		targets[i] = targetOf(column, storedName(i))
	}
	open := func(ctx context.Context) (*scan.File, error) {
		opened, err := s.files.Footer(ctx, s.objects, info)
		if err != nil {
			return nil, err
		}
		bound, err := parquetstore.BindFile(opened, targets)
		if err != nil {
			return nil, fault.New(fault.Unsupported, "its rows cannot be read back from Parquet: %w", err)
		}
		return bound, nil
	}
	bound, err := open(ctx)
	if err != nil {
		return nil, err
	}
	return &parquetstore.Part{
		Part:      catalog.Part{Path: path.Base(info.Path), Version: info.Version, Rows: bound.Footer.Rows},
		RowsExact: true, Zones: format.FileZones(bound, targets), Open: open,
	}, nil
}
