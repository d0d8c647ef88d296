// Package slt runs SQL behaviour tests written as text, in the manner of sqllogictest.
//
// A script is a list of records with blank lines between them. Lines that start
// with # before a record are comments.
//
//	statement
//	CREATE TABLE t AS FROM (VALUES (1, 'x'), (2, NULL)) v(a, b)
//
//	query
//	SELECT a, b FROM t ORDER BY a
//	----
//	a INTEGER | b VARCHAR
//	1 | x
//	2 | NULL
//
//	error NotFound
//	SELECT c FROM t
//	----
//	no column "c"
//
// The first line of a record is one of:
//
//	statement              runs in DuckDB; the tables that it names are then written to the lake
//	statement both         runs in DuckDB and in Chevron, as SET TimeZone must
//	statement chevron      runs in Chevron alone
//	query                  the answer is DuckDB's, in order as far as an ORDER BY fixes it
//	query ordered          the same, in exactly the order shown
//	query chevron          the answer is Chevron's own, in any order unless "ordered" is added
//	query chevron matches  each line is a regular expression that the printed answer
//	                       must match, or must not if the line starts with "!"
//	error [CODE]           both engines refuse, Chevron with this gRPC code and a
//	                       message that contains each line after the dashes
//	error [CODE] chevron   the same, where DuckDB does not refuse
//
// Every record runs under each of [server.Sweep], or with the option "once"
// under the default settings alone, as a test of a plan needs.
// A query with the option "large" has so many rows that spilling them a few bytes at a time is slow.
// It spills in larger pieces, except in [Script.LongForm].
package slt

import (
	"fmt"
	"slices"
	"strings"
)

const dashes = "----"

// Script is a parsed file.
type Script []*record

type record struct {
	line     int
	comments []string
	kind     string // empty if there are only comments
	options  []string
	sql      string
	expected []string
}

var knownOptions = map[string][]string{
	"statement": {"both", "chevron"},
	"query":     {"ordered", "chevron", "matches", "once", "large"},
	"error":     append([]string{"chevron", "once"}, refusalCodes...),
}

var refusalCodes = []string{
	"InvalidArgument", "NotFound", "AlreadyExists", "PermissionDenied", "ResourceExhausted",
	"FailedPrecondition", "Aborted", "OutOfRange", "Unimplemented", "DataLoss",
}

func (r *record) has(option string) bool { return slices.Contains(r.options, option) }

// LongForm returns the statements of a script and its large queries, without that option.
// It is nil if no query is large.
func (s Script) LongForm() (long Script) {
	if !slices.ContainsFunc(s, func(r *record) bool { return r.has("large") }) {
		return nil
	}
	for _, r := range s {
		if r.kind == "statement" || r.has("large") {
			plain := *r
			plain.options = slices.DeleteFunc(slices.Clone(r.options), func(o string) bool { return o == "large" })
			long = append(long, &plain)
		}
	}
	return long
}

// Parse reads a script.
func Parse(text string) (Script, error) {
	var script Script
	var block []string
	for i, line := range strings.Split(text+"\n", "\n") {
		line = strings.TrimRight(line, " \t\r")
		if line != "" {
			block = append(block, line)
			continue
		}
		if len(block) == 0 {
			continue
		}
		r, err := parseRecord(block, i+1-len(block))
		if err != nil {
			return nil, fmt.Errorf("line %d: %w", r.line, err)
		}
		script = append(script, r)
		block = nil
	}
	return script, nil
}

func parseRecord(lines []string, firstLine int) (*record, error) {
	r := &record{line: firstLine}
	for len(lines) > 0 && strings.HasPrefix(lines[0], "#") {
		r.comments = append(r.comments, lines[0])
		lines = lines[1:]
		r.line++
	}
	if len(lines) == 0 {
		return r, nil
	}
	words := strings.Fields(lines[0])
	if len(words) == 0 || knownOptions[words[0]] == nil {
		return r, fmt.Errorf("a record starts with statement, query or error, not %q", lines[0])
	}
	r.kind = words[0]
	r.options = words[1:]
	lines = lines[1:]
	for _, option := range r.options {
		if !slices.Contains(knownOptions[r.kind], option) {
			return r, fmt.Errorf("%s has no option %q; choose from %v", r.kind, option, knownOptions[r.kind])
		}
	}
	if i := slices.Index(lines, dashes); i >= 0 {
		lines, r.expected = lines[:i], lines[i+1:]
	}
	r.sql = strings.Join(lines, "\n")
	switch {
	case r.sql == "":
		return r, fmt.Errorf("the %s has no SQL", r.kind)
	case r.kind == "statement" && len(r.expected) > 0:
		return r, fmt.Errorf("a statement has no result; make it a query")
	case r.has("matches") && (!r.has("chevron") || len(r.expected) == 0):
		return r, fmt.Errorf(`"matches" needs the option "chevron" and at least one pattern`)
	}
	return r, nil
}

// String prints the script as [Parse] reads it.
func (s Script) String() string {
	blocks := make([]string, len(s))
	for i, r := range s {
		lines := slices.Clone(r.comments)
		if r.kind != "" {
			lines = append(lines, strings.Join(append([]string{r.kind}, r.options...), " "), r.sql)
		}
		if len(r.expected) > 0 {
			lines = append(append(lines, dashes), r.expected...)
		}
		blocks[i] = strings.Join(lines, "\n") + "\n"
	}
	return strings.Join(blocks, "\n")
}
