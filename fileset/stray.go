package fileset

import (
	"bytes"
	"context"
	"path"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"chevron/objectstore"
)

// Writers, editors and file managers leave stray files beside data. A draft is a file that is still being written,
// a backup is a copy of data, and a note was never meant to be data.
// Most are told by these names, and the rest by [FileFormat.IsNote].
var (
	draftSuffixes = []string{
		".tmp", ".temp", ".inprogress", ".part", ".partial", ".crdownload", "._copying_", folderMarker, "~",
	}
	backupSuffixes = []string{".bak", ".old", ".orig"}
	noteSuffixes   = []string{
		".crc", ".md", ".txt", ".json", ".jsonl", ".csv", ".tsv", ".yaml", ".yml", ".log", ".lock", ".metadata",
		":zone.identifier",
	}
	noteNames = []string{"manifest", "readme", "license", "thumbs.db", "desktop.ini"}
)

const (
	// folderMarker ends the name of the empty object that Hadoop writes to S3 in place of a folder.
	folderMarker = "_$folder$"
	// recoveryFolder is at the top of many file systems, and only their administrator can read it.
	recoveryFolder = "lost+found"
)

// IsVisible reports whether a name can be that of a table or a folder of data: it is not hidden, nor a writer's own.
// A partition whose key starts with an underscore is visible, as it is to Spark.
func IsVisible(name string) bool {
	return name != "" && name[0] != '.' && (name[0] != '_' || strings.Contains(name, "="))
}

// IsData reports whether the name of a file can be that of data, and not of a marker, a note or a draft.
func (f *FileFormat) IsData(name string) bool {
	lower := strings.ToLower(name)
	isStray := isDraftOrBackup(lower) || slices.Contains(noteNames, lower) || hasAnySuffix(lower, noteSuffixes)
	// A file k=1.parquet.tmp is a draft of k=1.parquet, whereas a folder of that name is a partition.
	endsInValue := isPartition(lower) && !strings.Contains(lower, f.Suffix)
	return MayHoldData(name) && (!isStray || endsInValue || f.Suffixes.MatchString(name))
}

// MayHoldData is [FileFormat.IsData] for a folder, which is no note even if it is called events.json.
func MayHoldData(name string) bool {
	lower := strings.ToLower(name)
	return IsVisible(name) && name != recoveryFolder && (!isDraftOrBackup(lower) || isPartition(lower))
}

// isDraftOrBackup takes a name in lower case.
func isDraftOrBackup(name string) bool {
	return hasAnySuffix(name, draftSuffixes) || hasAnySuffix(name, backupSuffixes)
}

// isPartition reports whether a name in lower case is KEY=VALUE, where the value may end in nearly anything.
func isPartition(name string) bool {
	return strings.Contains(name, "=") && !strings.HasSuffix(name, folderMarker)
}

func hasAnySuffix(name string, suffixes []string) bool {
	return slices.ContainsFunc(suffixes, func(suffix string) bool { return strings.HasSuffix(name, suffix) })
}

// sniffedBytes is enough of the start of a file to tell text from other content.
const sniffedBytes = 512

var (
	// partName matches the names without a suffix that Hive, Trino and their like give to data.
	partName = regexp.MustCompile(`^(part[-._])?\d[^.]*$`)
	// partSuffix matches the suffixes that tell nothing of a file's kind: Spark's counter, a number or a codec.
	partSuffix = regexp.MustCompile(`(?i)^[^.]*(\.(c?\d+|` + Codecs + `))+$`)
	// foreignSignatures start the data of ORC and Avro. Zeros are what a crash leaves of a file.
	foreignSignatures = []string{"ORC", "Obj\x01", "\x00\x00\x00\x00"}
)

// IsPartName reports whether a name has no suffix, and is one that Hive and its like give to data.
func IsPartName(name string) bool { return partName.MatchString(name) }

// IsNote reports whether a file that cannot be read in the format was never meant to be data, given its name and
// how it starts. In doubt it was meant to be, since passing over damaged data would lose rows.
func (f *FileFormat) IsNote(ctx context.Context, objects objectstore.Store, file objectstore.Info) (bool, error) {
	head := make([]byte, min(file.Size, sniffedBytes))
	if err := objects.Read(ctx, file, 0, head); err != nil {
		return false, err
	}
	startsAsData := slices.ContainsFunc(slices.Concat(f.Signatures, foreignSignatures), func(signature string) bool {
		return bytes.HasPrefix(head, []byte(signature)) || bytes.HasPrefix([]byte(signature), head)
	})
	name := path.Base(file.Path)
	if startsAsData || f.Suffixes.MatchString(name) || partName.MatchString(name) {
		return false, nil
	}
	isBinary := bytes.ContainsFunc(head, func(r rune) bool { return r < ' ' && !unicode.IsSpace(r) })
	hasTellingSuffix := path.Ext(name) != "" && !partSuffix.MatchString(name)
	return !isBinary || hasTellingSuffix, nil
}
