package iceberg

import (
	"bytes"
	"cmp"
	"compress/gzip"
	"context"
	"encoding/json"
	"errors"
	"io"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/apache/iceberg-go/table"
	"github.com/klauspost/compress/zstd"

	"chevron/fault"
	"chevron/fileset"
	"chevron/lakehouse/format"
	"chevron/objectstore"
)

// metadataSuffixes has the ways in which the name of a metadata file ends.
var metadataSuffixes = []string{".metadata.json", ".gz.metadata.json", ".metadata.json.gz"}

// A table without a catalog commits by creating vN.metadata.json. A catalog names its files N-UUID.metadata.json.
var (
	committedName = regexp.MustCompile(`^v(\d+)(?:\.metadata\.json|\.gz\.metadata\.json|\.metadata\.json\.gz)$`)
	catalogedName = regexp.MustCompile(`^(\d+)-`)
)

// numberIn returns the version that a pattern finds in the name of a file.
func numberIn(pattern *regexp.Regexp, file objectstore.Info) (int, bool) {
	match := pattern.FindStringSubmatch(path.Base(file.Path))
	if match == nil {
		return 0, false
	}
	number, err := strconv.Atoi(match[1])
	return number, err == nil
}

var errNoCommit = errors.New("the folder has no metadata file")

// currentFile returns the metadata file of a table's present state.
func currentFile(ctx context.Context, t *format.Table) (objectstore.Info, error) {
	hint, hintErr := readHint(ctx, t)
	if fault.CodeOf(hintErr) == fault.Changed { // a commit has just replaced it
		hint = ""
	} else if hintErr != nil {
		return objectstore.Info{}, hintErr
	}
	if hint != "" {
		file, err := findVersion(ctx, t, hint)
		if err == nil {
			return lastCommitFrom(ctx, t, file)
		}
		if fault.CodeOf(err) != fault.NotFound {
			return objectstore.Info{}, err
		}
	}
	// A commit replaces the hint in two steps, and one that lags may name a file that has been cleaned up.
	listed, err := listMetadata(ctx, t)
	if err != nil {
		return objectstore.Info{}, err
	}
	file, number, ok := lastCommitAmong(listed)
	hinted, _ := strconv.Atoi(hint)
	switch {
	case ok && number >= hinted:
		return file, nil
	case hintErr != nil:
		return objectstore.Info{}, hintErr
	case hint != "":
		return objectstore.Info{}, t.Damaged("its %s says %.80q, and there is no such metadata file",
			fileset.IcebergHint, hint)
	case len(listed) == 0:
		return objectstore.Info{}, errNoCommit
	}
	return objectstore.Info{}, fault.New(fault.Invalid,
		"table %q is in the Iceberg format and has no %s, so only its catalog knows which metadata file is current; "+
			"use --iceberg-catalog, or name the file with --table or iceberg_scan", t.Name, fileset.IcebergHint)
}

// readHint returns "" if there is none.
func readHint(ctx context.Context, t *format.Table) (string, error) {
	file, err := t.Objects.Stat(ctx, path.Join(t.Folder, fileset.IcebergMetadata, fileset.IcebergHint))
	if fault.CodeOf(err) == fault.NotFound {
		return "", nil
	} else if err != nil {
		return "", err
	}
	text, err := t.Store.ReadSmall(ctx, t.Objects, file)
	return strings.TrimSpace(strings.TrimPrefix(text, "\uFEFF")), err
}

// lastCommitFrom follows numbered files from the one that the hint names, since the hint is written after them.
func lastCommitFrom(ctx context.Context, t *format.Table, file objectstore.Info) (objectstore.Info, error) {
	for {
		number, isCommitted := numberIn(committedName, file)
		if !isCommitted {
			return file, nil
		}
		next, err := findNamed(ctx, t, "v"+strconv.Itoa(number+1))
		if fault.CodeOf(err) == fault.NotFound {
			return file, nil
		} else if err != nil {
			return objectstore.Info{}, err
		}
		file = next
	}
}

// lastCommitAmong returns the file with the highest number. It cannot tell if a catalog has written any of them.
func lastCommitAmong(listed []objectstore.Info) (last objectstore.Info, highest int, ok bool) {
	for _, file := range listed {
		number, isCommitted := numberIn(committedName, file)
		if !isCommitted {
			return objectstore.Info{}, 0, false
		}
		if number >= highest {
			last, highest = file, number
		}
	}
	return last, highest, len(listed) > 0
}

func listMetadata(ctx context.Context, t *format.Table) ([]objectstore.Info, error) {
	return listIfThere(ctx, t.Objects, path.Join(t.Folder, fileset.IcebergMetadata), func(name string) bool {
		return fileset.IsIcebergMetadata(name) && fileset.IsVisible(name)
	})
}

// findVersion returns the metadata file of a version: a number, or a name with or without its suffix.
func findVersion(ctx context.Context, t *format.Table, version string) (objectstore.Info, error) {
	number, err := strconv.Atoi(version)
	if err != nil {
		return findNamed(ctx, t, version)
	}
	file, notFound := findNamed(ctx, t, "v"+strconv.Itoa(number))
	if fault.CodeOf(notFound) != fault.NotFound {
		return file, notFound
	}
	listed, err := listMetadata(ctx, t)
	if err != nil {
		return objectstore.Info{}, err
	}
	// A failed commit may leave a second file of a number, and then the number does not say which is meant.
	matches := slices.DeleteFunc(slices.Clone(listed), func(file objectstore.Info) bool {
		found, ok := numberIn(catalogedName, file)
		return !ok || found != number
	})
	if len(matches) != 1 {
		return objectstore.Info{}, notFound
	}
	return matches[0], nil
}

// findNamed returns the metadata file of a name, to which it adds each suffix if it has none.
func findNamed(ctx context.Context, t *format.Table, name string) (objectstore.Info, error) {
	suffixes := metadataSuffixes
	if fileset.IsIcebergMetadata(name) {
		suffixes = []string{""}
	}
	found := make([]*objectstore.Info, len(suffixes))
	err := objectstore.ForEach(ctx, t.Objects, len(suffixes), func(ctx context.Context, i int) error {
		file, err := t.Objects.Stat(ctx, path.Join(t.Folder, fileset.IcebergMetadata, path.Base(name+suffixes[i])))
		if err == nil {
			found[i] = &file
		} else if fault.CodeOf(err) != fault.NotFound {
			return err
		}
		return nil
	})
	if err != nil {
		return objectstore.Info{}, err
	}
	if file := cmp.Or(found...); file != nil {
		return *file, nil
	}
	return objectstore.Info{}, fault.New(fault.NotFound, "table %q has no metadata file of version %q", t.Name, name)
}

// maxFormatVersion is the last version of the specification that is implemented.
const maxFormatVersion = 3

// parsedMetadataFactor estimates the memory that metadata takes for each byte of its JSON.
const parsedMetadataFactor = 3

// readMetadata returns the state that a metadata file describes.
func readMetadata(ctx context.Context, t *format.Table, file objectstore.Info) (*state, error) {
	content, err := objectstore.ReadAll(ctx, t.Objects, file)
	if err != nil {
		return nil, err
	}
	var fields map[string]json.RawMessage
	content, err = decompress(content)
	if err == nil {
		err = json.Unmarshal(content, &fields)
	}
	var first *header
	if err == nil && bytes.HasPrefix(content, []byte(headerStart)) {
		err = json.Unmarshal(fields["chevron"], &first)
	}
	if err != nil {
		return nil, t.Damaged("%q: %w", file.Path, err)
	}
	version, _ := strconv.Atoi(string(fields["format-version"]))
	if version > maxFormatVersion {
		return nil, t.Unsupported("version %d of the Iceberg format", version)
	}
	var metadata table.Metadata
	var flaw error
	if version == writtenFormatVersion {
		metadata, flaw = table.ParseMetadataBytes(content)
	}
	if flaw != nil || metadata == nil {
		metadata, err = parseForReading(fields, version)
		if err != nil {
			return nil, t.Damaged("%q: %w", file.Path, err)
		}
	}
	s := stateOf(metadata, "")
	s.header, s.flaw, s.bytes = first, flaw, int64(len(content))*parsedMetadataFactor
	s.setFile(t, file)
	return s, nil
}

func parseForReading(fields map[string]json.RawMessage, version int) (table.Metadata, error) {
	if version > 0 {
		dropWriterFields(fields, version)
	}
	content, err := json.Marshal(fields)
	if err != nil {
		return nil, err
	}
	return table.ParseMetadataBytes(content)
}

// dropWriterFields takes out what only writers need, since iceberg-go refuses a table over any flaw in it.
func dropWriterFields(fields map[string]json.RawMessage, version int) {
	for _, name := range []string{"metadata-log", "statistics", "partition-statistics", "encryption-keys"} {
		delete(fields, name)
	}
	fields["sort-orders"] = json.RawMessage(`[{"order-id": 0, "fields": []}]`)
	fields["default-sort-order-id"] = json.RawMessage(`0`)
	if version < 2 {
		delete(fields, "last-sequence-number")
	}
	if version < 3 {
		delete(fields, "next-row-id")
	}
}

// decompress returns the JSON of a metadata file. It goes by the content, since writers name such files in many ways.
func decompress(content []byte) ([]byte, error) {
	// maxSize keeps a small file from taking all memory.
	const maxSize = 1 << 30
	const gzipMagic, zstdMagic = "\x1F\x8B", "\x28\xB5\x2F\xFD"
	switch {
	case bytes.HasPrefix(content, []byte(gzipMagic)):
		reader, err := gzip.NewReader(bytes.NewReader(content))
		if err != nil {
			return nil, err
		}
		return io.ReadAll(io.LimitReader(reader, maxSize))
	case bytes.HasPrefix(content, []byte(zstdMagic)):
		reader, err := zstd.NewReader(bytes.NewReader(content))
		if err != nil {
			return nil, err
		}
		defer reader.Close()
		return io.ReadAll(io.LimitReader(reader, maxSize))
	}
	return content, nil
}
