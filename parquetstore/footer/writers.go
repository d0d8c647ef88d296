package footer

import (
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/parquet-go/parquet-go/format"

	"chevron/parquetstore/schema"
	"chevron/types"
)

// trust says what a writer's figure may be used for.
type trust uint8

const (
	// A suspect figure is dropped as it is read.
	suspect trust = iota
	// A claimed figure may rule rows out, as the format allows, and decides nothing else.
	claimed
	// Enclosing bounds are facts, but no row need hold them.
	enclosing
	// An exact figure may also answer MIN, MAX or COUNT.
	exact
)

// figures is a set of the kinds of statistics. Each is treated alike in the footer and in the page index.
type figures uint8

const (
	bounds figures = 1 << iota
	nullCounts
	allFigures = bounds | nullCounts
)

// version is a major, a minor and a patch number. A writer that states none has the lowest.
type version [3]int

func (v version) isBefore(other version) bool { return slices.Compare(v[:], other[:]) < 0 }

// writerRule is what is known of some figures of a writer.
type writerRule struct {
	// The rule holds for the versions before this one, or for all if it is zero.
	before  version
	figures figures
	columns func(leaf *schema.Node) bool
	trust   trust
}

var always version

// writers has the rules for each application. The first rule that fits a figure decides. If none does, it is claimed.
var writers = map[string][]writerRule{
	"parquet-mr": {
		// Bytes were compared as signed, and kept in reused buffers. A NaN hid the other values of its page.
		{version{1, 10}, bounds, anyOf(isBytes, isUnsigned, isFloat), suspect},
		{version{1, 8}, allFigures, anyColumn, claimed},
		{always, allFigures, anyColumn, exact},
	},
	// This is the name of Arrow C++, and so of pyarrow, before version 4.
	"parquet-cpp": {
		{version{1, 3}, bounds, anyOf(isBytes, isUnsigned), suspect},
		{version{1, 5}, bounds, isFloat, suspect},
		{always, bounds, isDecimalInBytes, suspect},
		{always, allFigures, mayBeTextDictionary, suspect},
	},
	"parquet-cpp-arrow": {
		// The figures of a dictionary array were taken from a part of it.
		{version{12}, allFigures, mayBeTextDictionary, suspect},
		{always, allFigures, anyColumn, exact},
	},
	"parquet-rs": {
		{version{30}, bounds, anyOf(isDecimalInBytes, isUnsigned, isFloat), suspect},
		{version{30}, allFigures, anyColumn, claimed},
		{always, bounds, isDecimalOfVaryingSize, suspect},
		{always, allFigures, anyColumn, exact},
	},
	// This is arrow-go. Two other Go libraries go by the same name, and state no version.
	"parquet-go": {
		{version{1}, allFigures, anyColumn, suspect},
		{version{18, 9}, allFigures, anyColumn, claimed},
		{always, allFigures, anyColumn, exact},
	},
	"duckdb": {
		{version{1}, allFigures, anyColumn, claimed},
		// An ENUM had the bounds of its type, which were marked as exact.
		{version{2}, bounds, isBytes, enclosing},
		{always, allFigures, anyColumn, exact},
	},
	"chevron": {{always, allFigures, anyColumn, exact}},
	// Polars states its version from 2.0 on.
	"polars": {
		// The bounds of pages were merged in the wrong order, and the NULLs of a chunk counted once for each page.
		{version{2}, bounds, anyOf(isDecimalInBytes, isUnsigned), suspect},
		{version{2}, nullCounts, anyColumn, suspect},
		// A page with a NaN was left out of the bounds.
		{version{2, 2}, bounds, isFloat, suspect},
		{version{2}, bounds, anyColumn, claimed},
		{always, allFigures, anyColumn, exact},
	},
	// Early versions of Polars wrote through Arrow2, with the same faults and wrong bounds of plain integers too.
	"arrow2": {{always, allFigures, anyColumn, suspect}},
	// The bounds of a categorical are its first and last category, whatever their order.
	"fastparquet-python": {{always, allFigures, mayBeDictionary, suspect}},
	"clickhouse":         {{version{25, 8}, bounds, isDecimal, suspect}},
	"hyparquet":          {{always, bounds, isDecimal, suspect}},
}

func anyColumn(*schema.Node) bool       { return true }
func isUnsigned(leaf *schema.Node) bool { return leaf.Type.IsUnsigned() }
func isFloat(leaf *schema.Node) bool    { return leaf.Type.Layout() == types.Float }
func isDecimal(leaf *schema.Node) bool  { return leaf.IsDecimal() }

func isBytes(leaf *schema.Node) bool {
	return leaf.Physical == format.ByteArray || leaf.Physical == format.FixedLenByteArray
}

func isDecimalInBytes(leaf *schema.Node) bool { return leaf.IsDecimal() && isBytes(leaf) }

func isDecimalOfVaryingSize(leaf *schema.Node) bool {
	return leaf.IsDecimal() && leaf.Physical == format.ByteArray
}

func mayBeDictionary(leaf *schema.Node) bool { return !leaf.Dense }

func mayBeTextDictionary(leaf *schema.Node) bool {
	return mayBeDictionary(leaf) && leaf.Physical == format.ByteArray
}

func anyOf(kinds ...func(*schema.Node) bool) func(*schema.Node) bool {
	return func(leaf *schema.Node) bool {
		return slices.ContainsFunc(kinds, func(is func(*schema.Node) bool) bool { return is(leaf) })
	}
}

// writer is the program that wrote a file.
type writer struct {
	// application is in lower case.
	application string
	version     version
}

var versionNumber = regexp.MustCompile(`(\d+)\.(\d+)(?:\.(\d+))?`)

// parseWriter reads a footer's created_by, such as "DuckDB version v1.5.1 (build 7dbb2e646f)".
func parseWriter(createdBy string) writer {
	application, rest, _ := strings.Cut(strings.ToLower(strings.TrimSpace(createdBy)), " ")
	rest, _, _ = strings.Cut(rest, "(build")
	w := writer{application: application}
	if numbers := versionNumber.FindStringSubmatch(rest); numbers != nil {
		w.version = versionOf(numbers[1:])
	}
	return w
}

func versionOf(numbers []string) (v version) {
	for i := range min(len(v), len(numbers)) {
		v[i], _ = strconv.Atoi(numbers[i]) // what is no number counts as zero
	}
	return v
}

func (w writer) is(application string, before version) bool {
	return w.application == application && w.version.isBefore(before)
}

// trusts returns the trust in a figure of a leaf.
func (w writer) trusts(figure figures, leaf *schema.Node) trust {
	for _, rule := range writers[w.application] {
		concernsVersion := rule.before == always || w.version.isBefore(rule.before)
		if concernsVersion && rule.figures&figure != 0 && rule.columns(leaf) {
			return rule.trust
		}
	}
	return claimed
}

// omitsDictionaryHeader reports whether the size of a chunk leaves out the header of its dictionary page.
func (w writer) omitsDictionaryHeader() bool { return w.is("parquet-mr", version{1, 3}) }

// leavesUnconverted reports whether durations in a unit are stored as they are, though declared as microseconds.
func (w writer) leavesUnconverted(tick time.Duration) bool {
	return tick == time.Second && w.application == "fastparquet-python" ||
		tick == time.Millisecond && w.is("fastparquet-python", version{2026, 9})
}
