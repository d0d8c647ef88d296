package iceberg

import (
	"encoding/hex"
	"fmt"
	"path"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/apache/iceberg-go/table"
	"github.com/google/uuid"
)

// Only files that were written here are ever deleted, so each has a name that says so, and for which table:
//
//	data/00000-000000012-UUID-chevron-TAG.parquet       the thirteenth file of a statement
//	metadata/c4e7c4e7-RANDOM-TAG-mSEQUENCE.avro         a manifest
//	metadata/snap-SEQUENCE-0-c4e7c4e7-RANDOM-TAG.avro   a manifest list
//
// TAG is the end of the table's UUID. The UUID of a data file is of version 7, and so tells when the writing began.
// Some stores admit only the names that Java's library gives to manifests, so those have their mark within a UUID.
// It is of version 8, which that library does not make.
const manifestMark = "c4e7c4e7"

var ownNames = []*regexp.Regexp{
	regexp.MustCompile(`^\d+-\d+-(?P<id>[0-9a-f-]{36})-chevron-(?P<tag>[0-9a-f]{12})\.parquet$`),
	regexp.MustCompile(`^` + markedID + `-m(?P<sequence>\d+)\.avro$`),
	regexp.MustCompile(`^snap-(?P<sequence>\d+)-0-` + markedID + `\.avro$`),
}

const markedID = manifestMark + `-[0-9a-f]{4}-8[0-9a-f]{3}-[0-9a-f]{4}-(?P<tag>[0-9a-f]{12})`

const dataFolder = "data"

func tagOf(metadata table.Metadata) string {
	id := metadata.TableUUID()
	return hex.EncodeToString(id[10:])
}

// ownFile is what the name of a file that was written here says.
type ownFile struct {
	tag string
	// sequence is that of the snapshot for which a manifest or a list was written. It is 0 for other files.
	sequence int64
	// begun is when the writing of a data file or a delete file began.
	begun time.Time
}

func parseOwnName(location string) (_ ownFile, isOwn bool) {
	for _, pattern := range ownNames {
		match := pattern.FindStringSubmatch(path.Base(location))
		if match == nil {
			continue
		}
		tag := match[pattern.SubexpIndex("tag")]
		if at := pattern.SubexpIndex("sequence"); at >= 0 {
			sequence, err := strconv.ParseInt(match[at], 10, 64)
			return ownFile{tag: tag, sequence: sequence}, err == nil
		}
		id, err := uuid.Parse(match[pattern.SubexpIndex("id")])
		return ownFile{tag: tag, begun: timeOf(id)}, err == nil
	}
	return ownFile{}, false
}

// isOwn reports whether a manifest or a list was written here. It then appeared whole, and never changes.
func isOwn(location string) bool {
	_, isOwn := parseOwnName(location)
	return isOwn
}

func newFileID() uuid.UUID { return uuid.Must(uuid.NewV7()) }

func timeOf(id uuid.UUID) time.Time { return time.Unix(id.Time().UnixTime()) }

// dataName returns a path in a table's folder. The files of a snapshot are read in the order of their names.
func dataName(metadata table.Metadata, id uuid.UUID, group, number int) string {
	return fmt.Sprintf("%s/%05d-%09d-%s-chevron-%s.parquet", dataFolder, group, number, id, tagOf(metadata))
}

// manifestName and listName return names for the files of a table's next snapshot.
func manifestName(metadata table.Metadata) string {
	return fmt.Sprintf("%s-m%d.avro", newMarkedID(metadata), metadata.LastSequenceNumber()+1)
}

func listName(metadata table.Metadata) string {
	return fmt.Sprintf("snap-%d-0-%s.avro", metadata.LastSequenceNumber()+1, newMarkedID(metadata))
}

func newMarkedID(metadata table.Metadata) string {
	random := uuid.NewString()
	return fmt.Sprintf("%s-%s-8%s-%s", manifestMark, random[9:13], random[15:23], tagOf(metadata))
}

// urlOf returns a path in a table's folder as the table's records spell it.
// A table that has been moved goes on with its old location, so that [files.relocate] finds all its files alike.
func urlOf(metadata table.Metadata, inFolder string) string {
	return strings.TrimRight(metadata.Location(), "/") + "/" + inFolder
}
