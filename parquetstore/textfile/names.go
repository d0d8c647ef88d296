package textfile

import (
	"regexp"
	"strings"

	"chevron/fileset"
)

// Files says which files can be read as text, and TableFiles which of those are tables by their names alone.
// A file that ends in .json is mostly a program's settings, and so is not. Neither must be changed.
var (
	Files      = fileFormat("csv|tsv|jsonl|ndjson|json")
	TableFiles = fileFormat("csv|tsv|jsonl|ndjson")
)

func fileFormat(suffixes string) *fileset.FileFormat {
	return &fileset.FileFormat{
		Name: "CSV or JSON", Suffix: ".csv", Suffixes: regexp.MustCompile(`(?i)\.(` + suffixes + `)(\.gz|\.zst)?$`),
	}
}

// FormatOf returns the format that a file's name ends in, or "" if it cannot be read as text.
func FormatOf(name string) Format {
	const longest = len(".ndjson.zst")
	switch parts := Files.Suffixes.FindStringSubmatch(name[max(0, len(name)-longest):]); {
	case parts == nil:
		return ""
	case strings.EqualFold(parts[1], "csv") || strings.EqualFold(parts[1], "tsv"):
		return CSV
	}
	return JSON
}
