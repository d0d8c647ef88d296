package shell

import (
	"context"
	"strconv"
	"strings"
	"time"
	"unicode"

	"github.com/apache/arrow-go/v18/arrow"

	"chevron/eval"
	"chevron/function"
	"chevron/function/builtin"
	"chevron/internal/civil"
	"chevron/logical"
	"chevron/types"
	"chevron/vector"
	"chevron/vector/arrowconv"
)

// speller turns records into text with the engine's own casts, so that a value is shown as SQL would spell it.
type speller struct {
	columns   []types.Field
	decoded   *vector.Batch
	evaluator *eval.Evaluator
}

// newSpeller returns a speller that casts a column of type t to target(t).
func newSpeller(schema *arrow.Schema, target func(t types.Type) types.Type) (*speller, error) {
	columns, err := arrowconv.SQLFields(schema.Fields())
	if err != nil {
		return nil, err
	}
	env := &function.Env{Zone: time.UTC}
	if name := zoneOf(schema.Fields()); name != "" {
		if env.Zone, err = civil.LoadLocation(name); err != nil {
			return nil, err
		}
	}
	s, b := &speller{columns: columns, decoded: &vector.Batch{}}, eval.NewBuilder(builtin.Registry(), env)
	inputs, casts := make([]logical.ColumnID, len(columns)), make([]logical.Expr, len(columns))
	for i, column := range columns {
		inputs[i], s.decoded.Columns = b.NewColumn(column.Name, column.Type), append(s.decoded.Columns, vector.New(column.Type))
		if casts[i], err = b.Cast(b.Ref(inputs[i]), target(column.Type)); err != nil {
			return nil, err
		}
	}
	s.evaluator = eval.Compile(casts, inputs).NewEvaluator(context.Background(), nil)
	return s, nil
}

func asVarchar(types.Type) types.Type { return types.Varchar }

// zoneOf returns the session's time zone, which labels every zoned timestamp.
func zoneOf(fields []arrow.Field) string {
	for _, field := range fields {
		zone := ""
		switch t := field.Type.(type) {
		case *arrow.TimestampType:
			zone = t.TimeZone
		case arrow.NestedType:
			zone = zoneOf(t.Fields())
		}
		if zone != "" {
			return zone
		}
	}
	return ""
}

// eachRow passes each of the first rows of a record to visit, as a row of the cast columns.
func (s *speller) eachRow(record arrow.RecordBatch, rows int, visit func(columns []*vector.Vector, row int) error) error {
	for from := 0; from < rows; from += s.decoded.Rows {
		s.decoded.Rows = min(vector.DefaultSize, rows-from)
		for i, column := range s.decoded.Columns {
			if err := arrowconv.Decode(column, record.Column(i), from, from+s.decoded.Rows); err != nil {
				return err
			}
		}
		columns, err := s.evaluator.Evaluate(s.decoded)
		for row := 0; row < s.decoded.Rows && err == nil; row++ {
			err = visit(columns, row)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// Printable escapes the characters with which data could steer a terminal.
func Printable(text string) string {
	steers := func(r rune) bool { return unicode.IsControl(r) || unicode.Is(unicode.Bidi_Control, r) }
	if !strings.ContainsFunc(text, steers) {
		return text
	}
	var escaped strings.Builder
	for _, r := range text {
		if steers(r) {
			escaped.WriteString(strings.Trim(strconv.QuoteRuneToASCII(r), "'"))
		} else {
			escaped.WriteRune(r)
		}
	}
	return escaped.String()
}

func printableLines(text string) string {
	lines := strings.Split(text, "\n")
	for i, line := range lines {
		lines[i] = Printable(line)
	}
	return strings.Join(lines, "\n")
}
