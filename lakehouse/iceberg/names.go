package iceberg

import (
	"fmt"
	"path"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/apache/iceberg-go/table"
	"github.com/google/uuid"

	"chevron/fileset"
)

// Only files that were written here are ever deleted, so each has a name that says so, and for which table:
//
//	data/00000-000000012-UUID-chevron-TAG.parquet        the thirteenth file of a statement
//	metadata/manifest-SEQUENCE-UUID-chevron-TAG.avro     a manifest, or with "snap" a manifest list
//
// TAG is the end of the table's UUID. The other UUID is of version 7, and so tells when the writing began.
var ownName = regexp.MustCompile(`^\w+-(\d+)-([0-9a-f-]{36})-chevron-([0-9a-f]{12})\.(?:parquet|avro)$`)

const dataFolder = "data"

func tagOf(metadata table.Metadata) string {
	id := metadata.TableUUID().String()
	return id[strings.LastIndexByte(id, '-')+1:]
}

// ownFile is what the name of a file that was written here says.
type ownFile struct {
	// number is, for a manifest or a list, the sequence number of the snapshot that it was written for.
	number int64
	begun  time.Time
	tag    string
}

func parseOwnName(location string) (_ ownFile, isOwn bool) {
	match := ownName.FindStringSubmatch(path.Base(location))
	if match == nil {
		return ownFile{}, false
	}
	number, _ := strconv.ParseInt(match[1], 10, 64) // one that is too large becomes the largest
	id, err := uuid.Parse(match[2])
	return ownFile{number, timeOf(id), match[3]}, err == nil
}

// isOwn reports whether a file was written here. It then appeared whole, and never changes.
func isOwn(location string) bool { return ownName.MatchString(path.Base(location)) }

func newFileID() uuid.UUID { return uuid.Must(uuid.NewV7()) }

func timeOf(id uuid.UUID) time.Time { return time.Unix(id.Time().UnixTime()) }

// dataName returns a path in a table's folder. The files of a snapshot are read in the order of their names.
func dataName(metadata table.Metadata, id uuid.UUID, group, number int) string {
	return fmt.Sprintf("%s/%05d-%09d-%s-chevron-%s.parquet", dataFolder, group, number, id, tagOf(metadata))
}

// avroName returns the path in a table's folder of a manifest, or of a list, for its next snapshot.
func avroName(metadata table.Metadata, kind string) string {
	return fmt.Sprintf("%s/%s-%d-%s-chevron-%s.avro",
		fileset.IcebergMetadata, kind, metadata.LastSequenceNumber()+1, newFileID(), tagOf(metadata))
}

// urlOf returns a path in a table's folder as the table's records spell it.
// A table that has been moved goes on with its old location, so that [files.relocate] finds all its files alike.
func urlOf(metadata table.Metadata, inFolder string) string {
	return strings.TrimRight(metadata.Location(), "/") + "/" + inFolder
}
