// Package delta reads Delta Lake tables.
//
// A state of a table is found by replaying its log: the newest complete checkpoint at or before
// the wanted version, then each later commit. The log is listed for every statement, and
// replayed only if the files that make up the state differ from last time.
package delta

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"path"
	"slices"
	"sort"
	"strconv"
	"strings"
	"time"

	"chevron/fault"
	"chevron/lakehouse/format"
	"chevron/parquetstore"
	"chevron/parquetstore/object"
)

// Open returns a snapshot of the table in a folder.
func Open(ctx context.Context, table *format.Table) (*parquetstore.Snapshot, error) {
	l := &log{Table: table, commits: map[int64]object.Info{}, checkpoints: map[checkpointID][]object.Info{}}
	if err := l.list(ctx); err != nil {
		return nil, err
	}
	version, err := l.wantedVersion(ctx)
	if err != nil {
		return nil, err
	}
	checkpoint, commits, err := l.segment(version)
	if err != nil {
		return nil, err
	}
	key := fmt.Sprintf("delta %q %q", table.Objects.URL(table.Folder), table.Name)
	identity := parquetstore.VersionOf(key, slices.Concat(checkpoint, commits)...)
	return table.Store.Remember(fmt.Sprint(key, version == l.latest), identity, func() (*parquetstore.Snapshot, error) {
		s := &state{Table: table, files: map[fileID]*add{}}
		if err := s.replay(ctx, checkpoint, commits); err != nil {
			return nil, err
		}
		manifest, err := s.manifest()
		if err != nil {
			return nil, err
		}
		manifest.Version = identity
		return table.Store.NewSnapshot(manifest), nil
	})
}

// log is the files of a table's log.
type log struct {
	*format.Table
	commits     map[int64]object.Info
	checkpoints map[checkpointID][]object.Info
	latest      int64
}

// checkpointID names a checkpoint, which is complete once it has all its parts. Of the kind in one file a version may have several.
type checkpointID struct {
	version int64
	parts   int
	name    string
}

const versionDigits = 20

func (l *log) list(ctx context.Context) error {
	files, err := l.Objects.Walk(ctx, path.Join(l.Folder, parquetstore.DeltaLog), func(name string) bool {
		return len(name) > versionDigits && name[versionDigits] == '.' && (strings.HasSuffix(name, ".json") || strings.HasSuffix(name, ".parquet"))
	})
	if err != nil {
		return err
	}
	l.latest = -1
	for _, file := range files {
		name := path.Base(file.Path)
		words := strings.Split(name, ".")
		id := checkpointID{parts: 1, name: name}
		switch id.version, err = strconv.ParseInt(words[0], 10, 64); {
		case err != nil:
			continue
		case len(words) == 2 && words[1] == "json":
			l.commits[id.version] = file
		case words[1] != "checkpoint" || file.Size == 0: // a compaction says nothing that its commits do not
			continue
		case len(words) == 5:
			id.parts, _ = strconv.Atoi(words[3]) // with no count it is never complete
			id.name = ""
			fallthrough
		default:
			if l.checkpoints[id] = append(l.checkpoints[id], file); len(l.checkpoints[id]) != id.parts {
				continue
			}
		}
		l.latest = max(l.latest, id.version)
	}
	if l.latest < 0 {
		return l.Damaged("its %s has no commit", parquetstore.DeltaLog)
	}
	return nil
}

func (l *log) wantedVersion(ctx context.Context) (int64, error) {
	switch at := l.At; {
	case at.Reference != "":
		return 0, fault.New(fault.Invalid, "table %q is in the Delta Lake format, which has no branches or tags", l.Name)
	case at.Time != nil:
		return l.versionAt(ctx, *at.Time)
	case at.Version == nil:
		return l.latest, nil
	case *at.Version < 0 || *at.Version > l.latest:
		return 0, fault.New(fault.Invalid, "table %q has no version %d; its latest is %d", l.Name, *at.Version, l.latest)
	default:
		return *at.Version, nil
	}
}

// versionAt returns the last version that was committed by a time.
func (l *log) versionAt(ctx context.Context, at time.Time) (_ int64, err error) {
	versions := slices.Sorted(maps.Keys(l.commits))
	after := sort.Search(len(versions), func(i int) bool {
		commit := l.commits[versions[i]]
		committed := commit.Modified
		if err == nil {
			var actions []action
			if actions, err = readJSON(ctx, l.Table, commit); len(actions) > 0 && actions[0].CommitInfo != nil && actions[0].CommitInfo.InCommitTimestamp != 0 {
				committed = actions[0].CommitInfo.InCommitTimestamp
			}
		}
		return committed > at.UnixMilli()
	})
	if err != nil {
		return 0, err
	}
	if after == 0 {
		return 0, fault.New(fault.Invalid, "table %q has no version as old as %s", l.Name, at.UTC().Format(time.RFC3339))
	}
	return versions[after-1], nil
}

// segment returns the files that make up a version.
func (l *log) segment(version int64) (checkpoint, commits []object.Info, _ error) {
	best := checkpointID{version: -1}
	for id, parts := range l.checkpoints {
		if len(parts) == id.parts && id.version <= version && cmp.Or(cmp.Compare(id.version, best.version), cmp.Compare(id.name, best.name), id.parts-best.parts) > 0 {
			best = id
		}
	}
	for v := best.version + 1; v <= version; v++ {
		commit, ok := l.commits[v]
		switch {
		case !ok && version == l.latest:
			return nil, nil, l.Damaged("its log lacks commit %d", v)
		case !ok:
			return nil, nil, fault.New(fault.Invalid, "version %d of table %q can no longer be read: commit %d has been cleaned from its log", version, l.Name, v)
		}
		commits = append(commits, commit)
	}
	return l.checkpoints[best], commits, nil
}
