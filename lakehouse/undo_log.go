package lakehouse

import (
	"cmp"
	"context"
	"encoding/json"
	"log/slog"
	"path"
	"strings"
	"time"

	"chevron/catalog"
	"chevron/fault"
	"chevron/lakehouse/iceberg"
	"chevron/objectstore"
)

// Definitions are plain files, which change one at a time. A commit that changes one of them and anything else
// therefore has these steps:
//
//  1. It writes an undo log, which has each file's text before and after.
//  2. It changes the files.
//  3. It makes the verdict "commit" beside the log. The same verdict decides the changes to its tables.
//  4. It deletes the log, and only then the verdict.
//
// Whoever finds the log of a writer that has died makes the verdict "abort" unless there is one, and acts on it.

const undoSuffix = ".undo"

// undoEntry is one file of an undo log, whose content is a list of them in JSON. A text is nil for no file.
type undoEntry struct {
	URL    string  `json:"url"`
	Before *string `json:"before"`
	After  *string `json:"after"`
}

func textOf(definition *catalog.Definition) *string {
	if definition == nil {
		return nil
	}
	return &definition.Text
}

func writeUndoLog(ctx context.Context, verdict *iceberg.Verdict, edits []*definitionEdit) (objectstore.Info, error) {
	var entries []undoEntry
	for _, edit := range edits {
		entries = append(entries, undoEntry{edit.objects.URL(edit.path), textOf(edit.before), textOf(edit.after)})
	}
	content, err := json.Marshal(entries)
	if err != nil {
		return objectstore.Info{}, err
	}
	return objectstore.Put(ctx, verdict.Objects, verdict.Path+undoSuffix, content)
}

// recoverCommits finishes the commits whose writers have died. With waits, it gives those that are under way their
// time, and otherwise leaves them alone. A failure is only logged, so that the rest of the lake is still served.
func (l *Lake) recoverCommits(ctx context.Context, waits bool) {
	for _, p := range l.places {
		objects, isWritable := p.objects.(objectstore.Writable)
		if !isWritable || !p.isRoot() {
			continue
		}
		isLog := func(name string) bool { return isPlainName(name) && strings.HasSuffix(name, undoSuffix) }
		logs, err := listFolder(objectstore.Unsettled(ctx), objects, iceberg.TransactionsFolder, isLog)
		for _, log := range logs {
			left := iceberg.Patience(objects) - time.Since(time.UnixMilli(log.Modified)).Abs()
			if left > 0 && !waits {
				continue
			}
			time.Sleep(left)
			err = cmp.Or(err, l.recoverCommit(ctx, objects, log))
		}
		if err != nil {
			slog.Warn("cannot finish an interrupted commit", "schema", p.name.Schema, "cause", err)
		}
	}
}

func (l *Lake) recoverCommit(ctx context.Context, objects objectstore.Writable, log objectstore.Info) error {
	ctx = objectstore.Unsettled(ctx)
	verdict := iceberg.Verdict{Objects: objects, Path: strings.TrimSuffix(log.Path, undoSuffix)}
	isCommitted, err := verdict.Abort(ctx)
	if err != nil {
		return err
	}
	// A writer that has finished meanwhile has deleted its verdict, but the log before that.
	_, content, err := readIfPresent(ctx, objects, log.Path)
	if content == nil {
		return err
	}
	var entries []undoEntry
	if err := json.Unmarshal([]byte(*content), &entries); err != nil {
		return fault.New(fault.Corrupt, "file %q is damaged: %w", log.Path, err)
	}
	for i := len(entries) - 1; i >= 0 && !isCommitted; i-- {
		if err := l.undo(ctx, entries[i]); err != nil {
			return err
		}
	}
	return objects.Remove(ctx, log)
}

// undo puts a file back, unless it was not yet changed or has been changed again.
func (l *Lake) undo(ctx context.Context, entry undoEntry) error {
	store, file, err := l.locate(l.registry.Clean(entry.URL))
	if err != nil {
		return err
	}
	objects, isWritable := store.(objectstore.Writable)
	if name := path.Base(file); !isWritable || !isDefinitionFile(name) && name != schemaMarker {
		return fault.New(fault.Corrupt, "an undo log names %q, which is no view, macro or schema", entry.URL)
	}
	stored, text, err := readIfPresent(ctx, objects, file)
	if err != nil || (text == nil) != (entry.After == nil) || text != nil && *text != *entry.After {
		return err
	}
	return (&definitionEdit{objects: objects, path: file, stored: stored}).store(ctx, entry.Before)
}

// readIfPresent returns nil for a file that does not exist.
func readIfPresent(ctx context.Context, objects objectstore.Store, path string) (*objectstore.Info, *string, error) {
	file, err := objects.Stat(ctx, path)
	if fault.CodeOf(err) == fault.NotFound {
		return nil, nil, nil
	} else if err != nil {
		return nil, nil, err
	}
	content, err := objectstore.ReadAll(ctx, objects, file)
	if err != nil {
		return nil, nil, err
	}
	return &file, new(string(content)), nil
}
