package json

import (
	"slices"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"

	"chevron/fault"
	"chevron/function"
	"chevron/internal/jsonscan"
	"chevron/types"
	"chevron/vector"
)

var extractingFunctions = []function.Definition{
	{
		Name:    "json_extract",
		Aliases: words("json_extract_path ->"),
		Usage:   "json -> path",
		Summary: "The JSON at an index, key, pointer or path such as `$.a[0]`. " +
			"Several paths, or one with `*` or `..`, give a list.",
		Bind: extraction{result: types.JSON, byIndex: true, write: writeJSON}.bind,
	},
	{
		Name:    "json_extract_string",
		Aliases: words("json_extract_path_text ->>"),
		Usage:   "json ->> path",
		Summary: "`json_extract` as text: a string loses its quotes, and null is NULL.",
		Bind:    extraction{result: types.Varchar, byIndex: true, write: writeText}.bind,
	},
	{
		Name:    "json_value",
		Usage:   "json_value(json, path)",
		Summary: "The JSON at a path if that is a string, number or boolean.",
		Bind:    extraction{result: types.Varchar, byIndex: true, write: writeScalar}.bind,
	},
	{
		Name:    "json_exists",
		Usage:   "json_exists(json, path)",
		Summary: "Whether there is a value at a path.",
		Bind:    extraction{result: types.Boolean, write: writeExists}.bind,
	},
	{
		Name:    "json_type",
		Usage:   "json_type(json [, path])",
		Summary: "OBJECT, ARRAY, VARCHAR, UBIGINT, BIGINT, DOUBLE, BOOLEAN or NULL.",
		Bind:    extraction{result: types.Varchar, pathOptional: true, write: writeType}.bind,
	},
	{
		Name:    "json_keys",
		Usage:   "json_keys(json [, path])",
		Summary: "The list of an object's keys.",
		Bind:    extraction{result: types.List(types.Varchar), pathOptional: true, write: writeKeys}.bind,
	},
	{
		Name:    "json_array_length",
		Usage:   "json_array_length(json [, path])",
		Summary: "The number of an array's elements, and 0 for any other value.",
		Bind:    extraction{result: types.UBigInt, pathOptional: true, write: writeLength}.bind,
	},
	{
		Name:    "json_valid",
		Usage:   "json_valid(text)",
		Summary: "Whether the text is JSON.",
		Overloads: []function.Overload{
			function.Signature(types.Boolean, function.Costly, function.Map(jsonscan.Valid), types.Varchar),
		},
	},
}

// extraction describes a function that tells something about the values at paths.
type extraction struct {
	result                types.Type
	byIndex, pathOptional bool
	// write sets a row of out for a value, which exists unless the result is a boolean.
	write func(r *reader, out *vector.Vector, row int, v *value) error
}

func (f extraction) bind(call *function.Call) (*function.Scalar, error) {
	r := reader{extraction: f}
	site := func(site *function.Site) function.Kernel {
		own := r
		own.site = site
		own.constant = slices.Clone(r.constant)
		own.known.Compile = parseLocator
		return own.read
	}
	pathLists := types.List(types.Varchar)
	overloads := slices.Concat(
		ofDocument(f.result, function.MakesNulls, site, types.Varchar),
		ofDocument(f.result, function.MakesNulls, site, pathLists),
	)
	if f.byIndex {
		overloads = append(overloads, ofDocument(f.result, function.MakesNulls, site, types.BigInt)...)
	}
	if f.pathOptional {
		overloads = append(overloads, ofDocument(f.result, 0, site)...)
	}
	scalar, err := call.Choose(overloads)
	if err != nil || len(call.Args) == 1 {
		return scalar, err
	}
	if source, constant := call.Args[1].Text(); constant {
		p, err := parsePath(source)
		if err != nil {
			return nil, err
		}
		r.listed = p.isPlural()
		if r.listed {
			r.plural = p
		} else {
			r.constant = []locator{p.locator()}
		}
	} else if scalar.Params[1] == pathLists {
		r.listed = true
		r.constant, err = constantPaths(call)
	}
	if r.listed {
		scalar.Result = types.List(f.result)
	}
	return scalar, err
}

func parseSingularPath(source string) (path, error) {
	p, err := parsePath(source)
	if p.isPlural() {
		return nil, fault.New(fault.Invalid,
			"the JSON path %q cannot have `*` or `..` here, only where it is the one constant path of an extraction",
			source)
	}
	return p, err
}

func parseLocator(source string) (locator, error) {
	p, err := parseSingularPath(source)
	return p.locator(), err
}

func constantPaths(call *function.Call) (paths []locator, err error) {
	list := call.Args[1].Value
	isNoPath := func(v types.Value) bool { return v.IsNull() || v.Type != types.Varchar }
	if list == nil || slices.ContainsFunc(list.Members(), isNoPath) {
		return nil, fault.New(fault.Invalid,
			"the list of paths given to %s must be constant, and without NULLs", call.Name)
	}
	paths = make([]locator, len(list.Members()))
	for i := 0; i < len(paths) && err == nil; i++ {
		paths[i], err = parseLocator(types.As[string](list.Members()[i]))
	}
	return paths, err
}

// reader is one goroutine's use of an [extraction].
type reader struct {
	extraction
	plural   path      // the call's path, if it is constant and can lead to several values
	constant []locator // or else its constant paths, if it has any
	listed   bool      // each result is a list, because the path is plural or the call gives a list of paths

	site    *function.Site
	varying locator
	known   function.Memo[locator]
	out     *vector.Vector
	current value
}

func (r *reader) read(args []*vector.Vector, out *vector.Vector) (err error) {
	r.out = out
	texts := vector.Values[string](args[0])
	trusted := args[0].Type() == types.JSON
	for i := 0; i < len(texts) && err == nil; i++ {
		if r.listed {
			err = r.readList(texts[i], i)
			continue
		}
		var l *locator
		l, err = r.locatorOf(args, i)
		if err == nil {
			err = l.find(&r.current, texts[i], trusted)
		}
		if err == nil {
			err = r.set(out, i)
		}
	}
	return err
}

// locatorOf returns the path that a row asks for.
func (r *reader) locatorOf(args []*vector.Vector, row int) (_ *locator, err error) {
	switch {
	case r.constant != nil:
		return &r.constant[0], nil
	case len(args) == 1:
	case args[1].Type() == types.BigInt:
		if index := vector.Values[int64](args[1])[row]; row == 0 || args[1].Form() != vector.Constant {
			r.varying = path{indexStep(index)}.locator()
		}
	default:
		r.varying, err = r.known.Get(vector.Values[string](args[1])[row])
	}
	return &r.varying, err
}

func (r *reader) readList(text string, row int) error {
	document, err := parse(text)
	if err != nil {
		return err
	}
	const bytesPerElement = 16
	elements := r.out.Child(0)
	first := elements.Len()
	add := func(v value) error {
		if err := r.out.Claim(bytesPerElement); err != nil {
			return err
		}
		elements.Resize(elements.Len() + 1)
		r.current = v
		return r.set(elements, elements.Len()-1)
	}
	if r.plural != nil {
		err = r.plural.each(work{r.site, r.out}, document, add)
	}
	for i := 0; i < len(r.constant) && err == nil; i++ {
		err = r.constant[i].find(&r.current, text, true)
		if err == nil {
			err = add(r.current)
		}
	}
	length := elements.Len() - first
	vector.Values[vector.Range](r.out)[row] = vector.Range{Offset: uint32(first), Length: uint32(length)}
	return err
}

// set makes a row of out the result for the current value.
func (r *reader) set(out *vector.Vector, row int) error {
	if r.current.Raw == "" && r.result != types.Boolean {
		out.SetNull(row)
		return nil
	}
	return r.write(r, out, row, &r.current)
}

func writeJSON(r *reader, out *vector.Vector, row int, v *value) (err error) {
	vector.Values[string](out)[row], err = r.out.KeepDraft(appendValue(r.out.DraftOf(len(v.Raw)), *v))
	return err
}

func writeText(r *reader, out *vector.Vector, row int, v *value) error {
	switch {
	case v.Type == gjson.Null:
		out.SetNull(row)
	case v.Type == gjson.String:
		vector.Values[string](out)[row] = v.Str
	case v.Type == gjson.Number && v.Raw != "-0" && isInteger(v.Raw):
		vector.Values[string](out)[row] = v.Raw
	default:
		return writeJSON(r, out, row, v)
	}
	return nil
}

func writeScalar(r *reader, out *vector.Vector, row int, v *value) error {
	if v.Type == gjson.Null || v.Type == gjson.JSON {
		out.SetNull(row)
		return nil
	}
	return writeJSON(r, out, row, v)
}

func writeExists(_ *reader, out *vector.Vector, row int, v *value) error {
	vector.Values[bool](out)[row] = v.Exists()
	return nil
}

func writeType(_ *reader, out *vector.Vector, row int, v *value) error {
	vector.Values[string](out)[row] = typeOf(*v)
	return nil
}

func typeOf(v value) string {
	switch {
	case v.IsObject():
		return "OBJECT"
	case v.IsArray():
		return "ARRAY"
	case v.IsBool():
		return "BOOLEAN"
	case v.Type == gjson.String:
		return "VARCHAR"
	case v.Type == gjson.Null:
		return "NULL"
	case !isInteger(v.Raw):
	case strings.HasPrefix(v.Raw, "-"):
		if _, err := strconv.ParseInt(v.Raw, 10, 64); err == nil {
			return "BIGINT"
		}
	default:
		if _, err := strconv.ParseUint(v.Raw, 10, 64); err == nil {
			return "UBIGINT"
		}
	}
	return "DOUBLE"
}

func writeKeys(_ *reader, out *vector.Vector, row int, v *value) error {
	keys := out.Child(0)
	first := keys.Len()
	if v.IsObject() {
		members(*v, func(key, _ value) {
			keys.Resize(keys.Len() + 1)
			vector.Values[string](keys)[keys.Len()-1] = key.Str
		})
	}
	vector.Values[vector.Range](out)[row] = vector.Range{Offset: uint32(first), Length: uint32(keys.Len() - first)}
	return nil
}

func writeLength(_ *reader, out *vector.Vector, row int, v *value) error {
	vector.Values[types.Int128](out)[row] = types.Int128Of(int64(arrayLength(out, *v)))
	return nil
}
