package iceberg

import (
	"strconv"

	"github.com/apache/iceberg-go"
	"github.com/apache/iceberg-go/table"
)

// figures has the keys of a summary for files that are added, that are removed, or that the table has.
type figures struct{ dataFiles, records, deleteFiles, positionDeletes, equalityDeletes, bytes string }

var (
	addedFigures = figures{
		"added-data-files", "added-records", "added-delete-files",
		"added-position-deletes", "added-equality-deletes", "added-files-size",
	}
	removedFigures = figures{
		"deleted-data-files", "deleted-records", "removed-delete-files",
		"removed-position-deletes", "removed-equality-deletes", "removed-files-size",
	}
	totalFigures = figures{
		"total-data-files", "total-records", "total-delete-files",
		"total-position-deletes", "total-equality-deletes", "total-files-size",
	}
)

func (f figures) keys() []string {
	return []string{f.dataFiles, f.records, f.deleteFiles, f.positionDeletes, f.equalityDeletes, f.bytes}
}

func (p *producer) count(file iceberg.DataFile, keys figures) {
	files, rows := keys.dataFiles, keys.records
	switch file.ContentType() {
	case iceberg.EntryContentPosDeletes:
		files, rows = keys.deleteFiles, keys.positionDeletes
	case iceberg.EntryContentEqDeletes:
		files, rows = keys.deleteFiles, keys.equalityDeletes
	}
	p.counts[files]++
	p.counts[rows] += file.Count()
	p.counts[keys.bytes] += file.FileSizeBytes()
}

// summary leaves out each total that the parent does not give.
func (p *producer) summary(parent *table.Snapshot) *table.Summary {
	properties := iceberg.Properties{"engine-name": "chevron"}
	added, removed := addedFigures.keys(), removedFigures.keys()
	for i, key := range totalFigures.keys() {
		before, isKnown := int64(0), parent == nil
		if parent != nil && parent.Summary != nil {
			var err error
			before, err = strconv.ParseInt(parent.Summary.Properties[key], 10, 64)
			isKnown = err == nil
		}
		if p.removesAll {
			p.counts[removed[i]], isKnown = before, true
		}
		if total := before + p.counts[added[i]] - p.counts[removed[i]]; isKnown && total >= 0 {
			properties[key] = strconv.FormatInt(total, 10)
		}
	}
	for key, count := range p.counts {
		if count != 0 {
			properties[key] = strconv.FormatInt(count, 10)
		}
	}
	return &table.Summary{Operation: p.operation, Properties: properties}
}
