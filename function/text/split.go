package text

import (
	"strings"

	"chevron/function"
	"chevron/vector"
)

var splittingFunctions = []function.Definition{
	{
		Name:      "string_split",
		Aliases:   words("str_split split string_to_array"),
		Usage:     "string_split(text, separator)",
		Summary:   "The list of parts between separators; for an empty separator, of characters.",
		Overloads: only(function.Stateful(varchars, nullOnlyForText|chargesItself, splitText, varchar, varchar)),
	},
	{
		Name:      "split_part",
		Usage:     "split_part(text, separator, index)",
		Summary:   "One part between separators, counted from the end if index is negative; '' if there is none.",
		Overloads: only(function.Signature(varchar, 0, function.Each3(splitPart), varchar, varchar, bigint)),
	},
}

// nullOnlyForText marks a function whose result is NULL if its text is, but not if its separator is.
const nullOnlyForText = function.SeesNulls | function.MakesNulls

func splitText(*function.Site) function.Kernel {
	return splitting(func(parts *listBuilder, s, separator string) error {
		parts.addParts(s, separator)
		return nil
	})
}

// splitting returns a kernel that splits text at a separator, and leaves it whole if that is NULL.
func splitting(split func(parts *listBuilder, s, separator string) error) function.Kernel {
	parts := new(listBuilder)
	return func(args []*vector.Vector, out *vector.Vector) (err error) {
		parts.reset(out)
		defer parts.finish(out)
		texts := vector.Values[string](args[0])
		separators := vector.Values[string](args[1])
		for i := 0; i < len(texts) && err == nil; i++ {
			switch {
			case args[0].IsNull(i):
				out.SetNull(i)
			case args[1].IsNull(i):
				parts.add(texts[i])
			default:
				err = split(parts, texts[i], separators[i])
			}
			if err == nil {
				err = parts.endRow(out, i)
			}
		}
		return err
	}
}

func (l *listBuilder) addParts(s, separator string) {
	for part := range strings.SplitSeq(s, separator) {
		l.add(part)
	}
}

func splitPart(_ function.Row, s, separator string, index int64) (string, error) {
	switch {
	case index >= 0:
	case separator == "":
		index += int64(countRunes(s)) + 1
	default:
		index += int64(strings.Count(s, separator)) + 2
	}
	for part := range strings.SplitSeq(s, separator) {
		index--
		if index == 0 {
			return part, nil
		}
	}
	return "", nil
}
