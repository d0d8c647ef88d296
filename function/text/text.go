// Package text defines the functions of strings and blobs.
//
// Positions and lengths count code points from 1, unless a name says grapheme.
// Most text is ASCII, so a function that must count first checks for that, eight
// bytes at a time. A result shares the bytes of its argument wherever it can.
package text

import (
	"slices"
	"strings"

	"chevron/function"
	"chevron/types"
	"chevron/vector"
)

// Families lists the functions of this package.
var Families = []function.Family{
	{Title: "Strings", Definitions: slices.Concat(
		measuringFunctions, searchingFunctions, substringFunctions, caseFunctions, editingFunctions, concatFunctions,
		splittingFunctions,
	)},
	{Title: "Patterns", Definitions: slices.Concat(likeFunctions, regexpFunctions)},
	{Title: "Formatting", Definitions: slices.Concat(formatFunctions, sizeFunctions)},
	{Title: "Encodings and hashes", Definitions: slices.Concat(encodingFunctions, digestFunctions)},
	{Title: "Similarity", Definitions: similarityFunctions},
	{Title: "File paths", Definitions: pathFunctions},
	{Title: "Enums", Definitions: enumFunctions},
}

var (
	varchar  = types.Varchar
	varchars = types.List(varchar)
	bigint   = types.BigInt
	words    = strings.Fields
)

const chargesItself = function.ChargesItself

// only returns the overloads of a function that has one.
func only(overload function.Overload) []function.Overload { return []function.Overload{overload} }

// reserve claims count*size + more bytes from out, and returns an empty buffer with that capacity.
// It caps count at a value that is refused anyway, so that the product cannot overflow.
func reserve(out *vector.Vector, count int64, size, more int) ([]byte, error) {
	bytes := min(count, 2*vector.MaxValueBytes)*int64(size) + int64(more)
	if err := out.Claim(bytes); err != nil {
		return nil, err
	}
	return out.Scratch(int(bytes))[:0], nil
}

// appending returns the kernels of a function that appends its result to a buffer.
func appending[A types.Element](write func(dst []byte, a A) ([]byte, error)) func(*function.Site) function.Kernel {
	return func(*function.Site) function.Kernel {
		return func(args []*vector.Vector, out *vector.Vector) (err error) {
			var text []byte
			as := vector.Values[A](args[0])
			results := vector.Values[string](out)
			for i := 0; i < len(as) && err == nil; i++ {
				text, err = write(out.Draft(), as[i])
				if err == nil {
					results[i], err = out.KeepDraft(text)
				}
			}
			return err
		}
	}
}

// optional returns the rows of an argument that a call may leave out, or else nil.
func optional[T types.Element](args []*vector.Vector, i int) []T {
	if i >= len(args) {
		return nil
	}
	return vector.Values[T](args[i])
}

// forNested returns a Bind that passes a call on to another function if its first argument is of some nested kind.
func forNested(names map[types.Kind]string) func(*function.Call) (*function.Scalar, error) {
	return func(call *function.Call) (*function.Scalar, error) {
		if len(call.Args) == 0 || names[call.Args[0].Type.Kind] == "" {
			return nil, nil
		}
		return call.Scalar(names[call.Args[0].Type.Kind], call.Args...)
	}
}
