package parquetstore

import (
	"strings"

	"chevron/catalog"
	"chevron/fileset"
	"chevron/objectstore"
	"chevron/types"
	"chevron/vector"
)

// PathOf implements [catalog.Filed]. The path starts at the folder that is served, as those in errors do.
// A file that lies outside its table's folder has the location that the table's log gives.
func (t *Snapshot) PathOf(part int) string {
	described := t.manifest.Parts[part]
	var path string
	switch {
	case described.record != nil:
		path = described.record.info.Path
	case t.manifest.text != nil:
		path = t.manifest.text.files[part].Info().Path
	case objectstore.IsAbsolute(described.Path):
		path = described.Path
	default:
		path = strings.TrimPrefix(t.manifest.Folder+"/"+strings.TrimPrefix(described.Path, "./"), "/")
	}
	return strings.ToValidUTF8(path, "\uFFFD")
}

// pruneByFileName drops the parts whose names do not pass a filter on [catalog.FileName].
func (t *Snapshot) pruneByFileName(parts []uint32, filter *catalog.Filter, batchSize int) []uint32 {
	return pruneEachRun(parts, func(run int, inRun []uint32) []uint32 {
		names := vector.New(types.Varchar)
		names.Reset(len(inRun))
		for i, part := range inRun {
			names.Set(i, types.VarcharOf(t.PathOf(run*runParts+int(part))))
		}
		passed, ok := fileset.Prune(vector.Sequence(len(inRun)), filter, []*vector.Vector{names}, batchSize)
		if !ok {
			return inRun
		}
		for i, position := range passed {
			passed[i] = inRun[position]
		}
		return passed
	})
}
