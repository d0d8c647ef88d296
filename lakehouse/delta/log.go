// Package delta reads Delta Lake tables.
//
// A state of a table is found by replaying its log: the newest complete checkpoint at or before
// the wanted version, then each later commit. The log is listed for every statement, and
// replayed only if the files that make up the state differ from last time.
package delta

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path"
	"slices"
	"strconv"
	"strings"

	"chevron/catalog"
	"chevron/fault"
	"chevron/fileset"
	"chevron/lakehouse/format"
	"chevron/objectstore"
	"chevron/parquetstore"
)

// Open returns a snapshot of the table in a folder.
func Open(ctx context.Context, table *format.Table) (*parquetstore.Snapshot, error) {
	l, err := listLog(ctx, table)
	if err != nil {
		return nil, err
	}
	version, err := l.wantedVersion(ctx)
	if err != nil {
		return nil, err
	}
	files, err := l.segment(version)
	if err != nil {
		return nil, err
	}
	key := fmt.Sprintf("delta %q %q", table.Objects.URL(table.Folder), table.Name)
	identity := objectstore.VersionOf(key, slices.Concat(files.checkpoint, files.commits)...)
	key = fmt.Sprint(key, version == l.latest)
	return table.Store.Remember(ctx, key, identity, func(*parquetstore.Snapshot) (*parquetstore.Snapshot, error) {
		s, err := withIntactCheckpoint(l, version, func(files segment) (*state, error) {
			return replay(ctx, table, files)
		})
		if err != nil {
			return nil, err
		}
		manifest, err := s.manifest(ctx)
		if err != nil {
			return nil, err
		}
		manifest.Version, manifest.Folder = identity, table.Folder
		manifest.Pin = pinOf(table, version, &manifest)
		manifest.History = func(ctx context.Context) ([]catalog.Commit, error) { return history(ctx, table, version) }
		return table.Store.NewSnapshot(manifest, nil), nil
	})
}

// pinOf goes by what a version holds, since the files of the log that make it up change when a checkpoint is written.
func pinOf(table *format.Table, version int64, manifest *parquetstore.Manifest) catalog.Pin {
	content := fmt.Appendln(nil, table.Objects.URL(table.Folder), version, manifest.Reading)
	for _, part := range manifest.Parts {
		content = append(content, part.Content[:]...)
	}
	return catalog.Pin{Digest: objectstore.VersionOf(string(content)), Commit: version}
}

// log is the files of a table's log.
type log struct {
	*format.Table
	commits     map[int64]objectstore.Info
	checkpoints map[checkpointID][]objectstore.Info
	latest      int64
}

// checkpointID names a checkpoint, which is complete once it has all its parts.
// Of the kind in one file a version may have several.
type checkpointID struct {
	version int64
	parts   int
	name    string
}

const versionDigits = 20

// logFiles is the [objectstore.Selector] of commits and checkpoints, whose names start with a version.
type logFiles struct{}

func (logFiles) Selects(name string, _ bool) bool {
	hasVersion := len(name) > versionDigits && name[versionDigits] == '.'
	return hasVersion && (strings.HasSuffix(name, ".json") || strings.HasSuffix(name, ".parquet"))
}

func listLog(ctx context.Context, table *format.Table) (*log, error) {
	l := &log{Table: table, commits: map[int64]objectstore.Info{}, checkpoints: map[checkpointID][]objectstore.Info{}}
	files, err := l.Objects.Walk(ctx, path.Join(l.Folder, fileset.DeltaLog), logFiles{})
	if err != nil {
		return nil, err
	}
	l.latest = -1
	for _, file := range files {
		if version, isComplete := l.add(file); isComplete {
			l.latest = max(l.latest, version)
		}
	}
	if l.latest < 0 {
		return nil, l.Damaged("its %s has no commit", fileset.DeltaLog)
	}
	return l, nil
}

// add records a file of the log, and reports whether it completes a commit or a checkpoint. The names are:
//
//	VERSION.json                            a commit
//	VERSION.checkpoint.parquet              a checkpoint in one file
//	VERSION.checkpoint.UUID.parquet         the same, which may also be JSON
//	VERSION.checkpoint.PART.PARTS.parquet   one part of a checkpoint
func (l *log) add(file objectstore.Info) (version int64, isComplete bool) {
	name := path.Base(file.Path)
	words := strings.Split(name, ".")
	version, err := strconv.ParseInt(words[0], 10, 64)
	switch {
	case err != nil:
		return 0, false
	case len(words) == 2 && words[1] == "json":
		l.commits[version] = file
		return version, true
	case words[1] != "checkpoint" || file.Size == 0: // a compaction says nothing that its commits do not
		return 0, false
	}
	id := checkpointID{version: version, parts: 1, name: name}
	if len(words) == 5 {
		parts, _ := strconv.Atoi(words[3]) // with no count it is never complete
		id = checkpointID{version: version, parts: parts}
	}
	l.checkpoints[id] = append(l.checkpoints[id], file)
	return version, len(l.checkpoints[id]) == id.parts
}

func (l *log) wantedVersion(ctx context.Context) (int64, error) {
	at := l.At
	if at.Pin != nil {
		at.Version = &at.Pin.Commit
	}
	switch {
	case at.Reference != "":
		return 0, fault.New(fault.Invalid,
			"table %q is in the Delta Lake format, which has no branches or tags", l.Name)
	case at.Time != nil:
		return l.versionAt(ctx, *at.Time)
	case at.Version == nil:
		return l.latest, nil
	case *at.Version < 0 || *at.Version > l.latest:
		return 0, fault.New(fault.Invalid,
			"table %q has no version %d; its latest is %d", l.Name, *at.Version, l.latest)
	default:
		return *at.Version, nil
	}
}

// segment is the files that make up a version: a checkpoint, if there is one, and the commits after it.
type segment struct {
	id                  checkpointID
	checkpoint, commits []objectstore.Info
}

func (a checkpointID) compare(b checkpointID) int {
	return cmp.Or(cmp.Compare(a.version, b.version), cmp.Compare(a.name, b.name), cmp.Compare(a.parts, b.parts))
}

func (l *log) segment(version int64) (segment, error) {
	best := checkpointID{version: -1}
	for id, parts := range l.checkpoints {
		if len(parts) == id.parts && id.version <= version && id.compare(best) > 0 {
			best = id
		}
	}
	files := segment{id: best, checkpoint: l.checkpoints[best]}
	for v := best.version + 1; v <= version; v++ {
		commit, ok := l.commits[v]
		switch {
		case !ok && version == l.latest:
			return segment{}, l.Damaged("its log lacks commit %d", v)
		case !ok:
			return segment{}, fault.New(fault.Invalid,
				"version %d of table %q can no longer be read: commit %d has been cleaned from its log",
				version, l.Name, v)
		}
		files.commits = append(files.commits, commit)
	}
	return files, nil
}

// withIntactCheckpoint reads the segment of a version. A checkpoint only sums up commits, so one that is half
// written or has lost a sidecar gives way to an older one, for as long as the commits after that are there.
func withIntactCheckpoint[T any](l *log, version int64, read func(segment) (T, error)) (T, error) {
	var nothing T
	var damage error
	for {
		files, err := l.segment(version)
		if err != nil {
			return nothing, cmp.Or(damage, err)
		}
		result, err := read(files)
		if !errors.As(err, new(damagedCheckpoint)) {
			return result, err
		}
		damage = cmp.Or(damage, err)
		delete(l.checkpoints, files.id)
	}
}

// damagedCheckpoint marks the error of a checkpoint or a sidecar.
type damagedCheckpoint struct{ error }

func (d damagedCheckpoint) Unwrap() error { return d.error }

// inCheckpoint marks an error if it is one of damage.
func inCheckpoint(err error) error {
	if fault.CodeOf(err) == fault.Corrupt {
		return damagedCheckpoint{err}
	}
	return err
}
