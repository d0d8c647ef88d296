package iceberg

import (
	"cmp"
	"slices"
	"time"

	"github.com/apache/iceberg-go/table"

	"chevron/catalog"
)

// historyOf describes the snapshots that have not expired, those of other branches too.
func historyOf(metadata table.Metadata) (commits []catalog.Commit) {
	current := metadata.CurrentSnapshot()
	for _, snapshot := range metadata.Snapshots() {
		commit := catalog.Commit{
			Version: snapshot.SnapshotID, Parent: snapshot.ParentSnapshotID, Time: time.UnixMilli(snapshot.TimestampMs),
			IsCurrent: current != nil && current.SnapshotID == snapshot.SnapshotID,
			Sequence:  snapshot.SequenceNumber, ManifestList: snapshot.ManifestList,
		}
		if summary := snapshot.Summary; summary != nil {
			commit.Operation, commit.Summary = string(summary.Operation), summary.Properties
		}
		commits = append(commits, commit)
	}
	// The first version of the format has no sequence numbers.
	slices.SortStableFunc(commits, func(a, b catalog.Commit) int {
		return cmp.Or(cmp.Compare(a.Sequence, b.Sequence), a.Time.Compare(b.Time))
	})
	return commits
}
