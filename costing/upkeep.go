package costing

import (
	"os"

	"chevron/catalog"
)

// Forget deletes the sidecars of a table that has been dropped, since they hold some of its rows.
func (s *Statistics) Forget(name catalog.Name) error {
	s.tables.Remove(tableKey{name: name})
	if s.options.Dir == "" {
		return nil
	}
	return os.RemoveAll(s.folderOf(name))
}

// HasAnalysis reports whether the planner uses an analysis of a table, which may not be up to date.
func (s *Statistics) HasAnalysis(table catalog.Table) bool {
	known := s.ofTable(table)
	return known != nil && known.basis() != nil
}
