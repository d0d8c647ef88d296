package sqlfront

import (
	"cmp"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/dustin/go-humanize"
	"github.com/sqlc-dev/darkwing/ast"

	"chevron/fault"
	"chevron/types"
)

// copyOptions has the options of a COPY that have not been read yet, with their arguments.
type copyOptions struct {
	*binder
	unread map[string][]types.Value
	// known has the names that have been asked for.
	known []string
}

var copyOptionAliases = map[string]string{
	"delim": "delimiter", "sep": "delimiter", "separator": "delimiter", "nullstr": "null", "codec": "compression",
	"date_format": "dateformat", "timestamp_format": "timestampformat", "chunk_size": "row_group_size",
}

func (b *binder) copyOptions(n *ast.CopyInfo) *copyOptions {
	o := &copyOptions{binder: b, unread: map[string][]types.Value{}}
	if n.FormatExplicit {
		o.unread["format"] = []types.Value{types.VarcharOf(n.Format)}
	}
	for _, option := range n.Options {
		name := strings.ToLower(option.Name)
		name = cmp.Or(copyOptionAliases[name], name)
		if o.has(name) {
			b.fail(fault.Invalid, "COPY has the option %s twice", strings.ToUpper(name))
		}
		var arguments []types.Value
		for _, value := range option.Values {
			arguments = append(arguments, b.valueOf(b.literal(value), "an option of COPY"))
		}
		if option.Expr != nil {
			for _, e := range rowMembers(option.Expr) {
				arguments = append(arguments, o.argument(e))
			}
		}
		o.unread[name] = arguments
	}
	return o
}

// argument takes a bare name, or a star, for its text.
func (o *copyOptions) argument(e ast.Expr) types.Value {
	switch e := e.(type) {
	case *ast.ColumnRefExpression:
		return types.VarcharOf(e.ColumnNames[len(e.ColumnNames)-1])
	case *ast.StarExpression:
		return types.VarcharOf("*")
	}
	return o.constant(nil, e, "an option of COPY")
}

func (o *copyOptions) has(name string) bool {
	_, isGiven := o.unread[name]
	return isGiven
}

func (o *copyOptions) take(name string) (arguments []types.Value, isGiven bool) {
	arguments, isGiven = o.unread[name]
	delete(o.unread, name)
	o.known = append(o.known, strings.ToUpper(name))
	return arguments, isGiven
}

func (o *copyOptions) invalid(name, wanted string) {
	o.fail(fault.Invalid, "the option %s of COPY takes %s", strings.ToUpper(name), wanted)
}

func (o *copyOptions) value(name string) (_ types.Value, isGiven bool) {
	arguments, isGiven := o.take(name)
	if len(arguments) == 1 && !arguments[0].IsNull() {
		return arguments[0], true
	} else if isGiven {
		o.invalid(name, "one value")
	}
	return types.Value{}, false
}

func (o *copyOptions) text(name, otherwise string) string {
	if value, isGiven := o.value(name); isGiven {
		return value.String()
	}
	return otherwise
}

// character returns "" for an option that is not given.
func (o *copyOptions) character(name string) string {
	isGiven, text := o.has(name), o.text(name, "")
	if isGiven && text == "" {
		o.invalid(name, "a text that is not empty, or the file could not be read back")
	}
	return text
}

// flag takes an option without an argument for true.
func (o *copyOptions) flag(name string, otherwise bool) bool {
	if o.has(name) && len(o.unread[name]) == 0 {
		o.unread[name] = []types.Value{types.BoolOf(true)}
	}
	isSet, err := strconv.ParseBool(o.text(name, strconv.FormatBool(otherwise)))
	if err != nil {
		o.invalid(name, "true or false")
	}
	return isSet
}

// count returns 0 for an option that is not given.
func (o *copyOptions) count(name string) int {
	isGiven := o.has(name)
	n, err := strconv.Atoi(o.text(name, "0"))
	if err != nil || isGiven && n <= 0 {
		o.invalid(name, "a whole number above 0")
	}
	return n
}

// size returns 0 for an option that is not given.
func (o *copyOptions) size(name string) int64 {
	isGiven := o.has(name)
	bytes, err := humanize.ParseBytes(o.text(name, "0"))
	if err != nil || isGiven && bytes == 0 {
		o.invalid(name, "a size, such as '100MB'")
	}
	return int64(min(bytes, math.MaxInt64))
}

// columns returns the positions of the columns that an option names. A star stands for all.
func (o *copyOptions) columns(name string, columns []string) (positions []int) {
	arguments, isGiven := o.take(name)
	if len(arguments) == 1 && arguments[0].Type.Kind == types.KindList {
		arguments = arguments[0].Members()
	}
	if isGiven && len(arguments) == 0 {
		o.invalid(name, "the names of columns")
	}
	for _, argument := range arguments {
		switch position := indexOfName(columns, argument.String()); {
		case position < 0 && argument.String() == "*" && len(arguments) == 1:
			for i := range columns {
				positions = append(positions, i)
			}
		case position < 0:
			o.fail(fault.NotFound, "%s names %q, which is not one of the columns that are copied%s",
				strings.ToUpper(name), argument, fault.DidYouMean(argument.String(), columns))
		case slices.Contains(positions, position):
			o.invalid(name, "each column once")
		default:
			positions = append(positions, position)
		}
	}
	return positions
}

// refuseRest fails if an option has not been read.
func (o *copyOptions) refuseRest(kind fileKind) {
	if len(o.unread) > 0 {
		slices.Sort(o.known)
		o.fail(fault.Unsupported, "COPY to %s has no option %s; it has %s", kind.format,
			strings.ToUpper(slices.Min(slices.Collect(maps.Keys(o.unread)))), strings.Join(o.known, ", "))
	}
}
