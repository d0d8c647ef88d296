package delta

import (
	"context"
	"encoding/json"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"chevron/catalog"
	"chevron/fault"
	"chevron/lakehouse/format"
	"chevron/objectstore"
)

// inCommitTimestamp is the key under which a commit states its time, in Unix milliseconds.
const inCommitTimestamp = "inCommitTimestamp"

// history describes the commits up to a version that have not been cleaned from the log.
// Their times are those that [log.versionAt] goes by.
func history(ctx context.Context, table *format.Table, current int64) ([]catalog.Commit, error) {
	l, err := listLog(ctx, table)
	if err != nil {
		return nil, err
	}
	firstStamped, err := l.firstStampedVersion(ctx)
	if err != nil {
		return nil, err
	}
	var commits []catalog.Commit
	var latest int64
	for _, version := range slices.Sorted(maps.Keys(l.commits)) {
		if version > current {
			break
		}
		latest = max(latest, l.commits[version].Modified)
		commit := catalog.Commit{Version: version, Time: time.UnixMilli(latest), IsCurrent: version == current}
		if version > 0 {
			commit.Parent = new(version - 1)
		}
		commits = append(commits, commit)
	}
	return commits, objectstore.ForEach(ctx, l.Objects, len(commits), func(ctx context.Context, i int) error {
		commit := &commits[i]
		info, err := l.commitInfo(ctx, l.commits[commit.Version])
		if stamp, ok := info[inCommitTimestamp].(float64); ok && commit.Version >= firstStamped {
			commit.Time = time.UnixMilli(int64(stamp))
		}
		commit.Operation, _ = info["operation"].(string)
		commit.Summary = summaryOf(info)
		return err
	})
}

// summaryOf returns the parameters and the metrics of a commit's operation. What is not a string is spelled as JSON.
func summaryOf(info map[string]any) map[string]string {
	summary := map[string]string{}
	for _, group := range []string{"operationParameters", "operationMetrics"} {
		entries, _ := info[group].(map[string]any)
		for key, value := range entries {
			text, isText := value.(string)
			if !isText {
				encoded, _ := json.Marshal(value) // it was decoded from JSON
				text = string(encoded)
			}
			summary[key] = text
		}
	}
	return summary
}

// versionAt returns the last version that was committed by a time. A commit's time is in the commit if the table
// had in-commit timestamps by then, and is otherwise that of its file. Since copying a table renews the times of
// its files, those count only if no in-commit timestamp is old enough.
func (l *log) versionAt(ctx context.Context, at time.Time) (int64, error) {
	versions := slices.Sorted(maps.Keys(l.commits))
	firstStamped, err := l.firstStampedVersion(ctx)
	if err != nil {
		return 0, err
	}
	split, _ := slices.BinarySearch(versions, firstStamped)
	earlier, stamped := versions[:split], versions[split:]

	// In-commit timestamps rise, so they can be bisected.
	lo, hi := 0, len(stamped)
	for lo < hi {
		middle := (lo + hi) / 2
		committed, _, err := l.commitTime(ctx, l.commits[stamped[middle]])
		if err != nil {
			return 0, err
		}
		if committed <= at.UnixMilli() {
			lo = middle + 1
		} else {
			hi = middle
		}
	}
	if lo > 0 {
		return stamped[lo-1], nil
	}

	// The times of files need not rise, but no commit is older than the one before it.
	count := 0
	for count < len(earlier) && l.commits[earlier[count]].Modified <= at.UnixMilli() {
		count++
	}
	if count == 0 {
		return 0, fault.New(fault.Invalid,
			"table %q has no version as old as %s", l.Name, at.UTC().Format(time.RFC3339))
	}
	return earlier[count-1], nil
}

// firstStampedVersion returns the version from which in-commit timestamps count. It is past the latest if none do.
func (l *log) firstStampedVersion(ctx context.Context) (int64, error) {
	never := l.latest + 1
	if commit, ok := l.commits[l.latest]; ok {
		if _, isStamped, err := l.commitTime(ctx, commit); !isStamped {
			return never, err
		}
	}
	settings, err := withIntactCheckpoint(l, l.latest, func(files segment) (map[string]string, error) {
		return l.settings(ctx, files)
	})
	if err != nil || strings.EqualFold(settings["delta.enableInCommitTimestamps"], "false") {
		return never, err
	}
	text, ok := settings["delta.inCommitTimestampEnablementVersion"]
	if !ok {
		return 0, nil
	}
	first, err := strconv.ParseInt(text, 10, 64)
	if err != nil {
		return 0, l.Damaged("its in-commit timestamps begin at version %q", text)
	}
	return first, nil
}

// commitTime returns the time that a commit states, or else that of its file, in Unix milliseconds.
func (l *log) commitTime(ctx context.Context, commit objectstore.Info) (millis int64, isStamped bool, _ error) {
	info, err := l.commitInfo(ctx, commit)
	if stamp, ok := info[inCommitTimestamp].(float64); ok {
		return int64(stamp), true, nil
	}
	return commit.Modified, false, err
}

// commitInfo returns what the writer of a commit says about it, which may be nothing.
func (l *log) commitInfo(ctx context.Context, commit objectstore.Info) (map[string]any, error) {
	actions, err := readJSON(ctx, l.Table, commit)
	for _, a := range actions {
		if info, ok := a.CommitInfo.(map[string]any); ok {
			return info, nil
		}
	}
	return nil, err
}

// settings returns the configuration of the newest metadata in a segment.
func (l *log) settings(ctx context.Context, files segment) (map[string]string, error) {
	for i, file := range slices.Backward(slices.Concat(files.checkpoint, files.commits)) {
		actions, err := readActions(ctx, l.Table, file, metadataFields)
		if i < len(files.checkpoint) {
			err = inCheckpoint(err)
		}
		if err != nil {
			return nil, err
		}
		for _, a := range actions {
			if a.MetaData != nil {
				return a.MetaData.Configuration, nil
			}
		}
	}
	return nil, nil
}
