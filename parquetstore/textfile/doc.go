// Package textfile reads CSV and JSON files as row groups of typed columns, which package scan filters and caches as
// it does those of Parquet.
//
// A text file has no footer, so three passes stand in for one:
//
//	Pass    When                      Reads                  Finds
//	sample  the table is opened       the first 4 MiB        the dialect, the names, and how values are spelled
//	index   a scan first needs it     all, in parallel       where each row group starts, and how many rows it has
//	parse   a column is not cached    one row group          the values of all the columns that the scan lacks
//
// Each pass walks over the file a piece at a time (walk.go). A splitter cuts a piece into records and fields (csv.go,
// json.go), and a converter makes a vector of the texts of one column (convert.go).
//
// A sample does not decide types. It notes, for each column, which spellings all its values fit (shape.go). [NewTable]
// joins the samples of all files and then chooses, so that 13/02/2024 in one file settles 01/02/2024 in another. Every
// value is later read by the spelling that was chosen, and one that does not fit is an error with its line.
package textfile
