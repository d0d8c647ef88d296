package json

import (
	"regexp"
	"strconv"
	"strings"
	"unsafe"

	"chevron/fault"
	"chevron/function"
	"chevron/internal/jsonscan"
	"chevron/types"
	"chevron/vector"
)

var nodeFunctions = []function.Definition{{
	Name:  "json_nodes",
	Usage: "json_nodes(json, path, recursive)",
	Summary: "The rows of the table function `json_each` or, with recursive, of `json_tree`, as a list of structs. " +
		"DuckDB has no such function.",
	Overloads: ofDocument(types.List(nodeType), 0, listingNodes, types.Varchar, types.Boolean),
}}

// The fields of a node.
const (
	keyField = iota
	valueField
	typeField
	atomField
	idField
	parentField
	fullKeyField
	pathField
)

var nodeType = types.Struct(
	types.Field{Name: "key", Type: types.Varchar}, types.Field{Name: "value", Type: types.JSON},
	types.Field{Name: "type", Type: types.Varchar}, types.Field{Name: "atom", Type: types.JSON},
	types.Field{Name: "id", Type: types.UBigInt}, types.Field{Name: "parent", Type: types.UBigInt},
	types.Field{Name: "fullkey", Type: types.Varchar}, types.Field{Name: "path", Type: types.Varchar},
)

// node is a value and its place in a document. Its id is the number of keys and values that start before it.
type node struct {
	text, key, fullKey, path string
	hasKey                   bool
	// parent is negative for none.
	id, parent int64
}

// nodeLister appends the nodes of documents to the lists of a result.
type nodeLister struct {
	site      *function.Site
	out       *vector.Vector
	recursive bool
}

func listingNodes(site *function.Site) function.Kernel {
	paths := function.Memo[locator]{Compile: parseLocator}
	return func(args []*vector.Vector, out *vector.Vector) error {
		roots, recursive := vector.Values[string](args[1]), vector.Values[bool](args[2])
		for row, text := range vector.Values[string](args[0]) {
			root, err := spelledFromRoot(roots[row])
			if err != nil {
				return err
			}
			where, err := paths.Get(root)
			if err != nil {
				return err
			}
			first := out.Child(0).Len()
			if err := (&nodeLister{site, out, recursive[row]}).list(text, root, where); err != nil {
				return err
			}
			length := out.Child(0).Len() - first
			vector.Values[vector.Range](out)[row] = vector.Range{Offset: uint32(first), Length: uint32(length)}
		}
		return nil
	}
}

// spelledFromRoot returns a path or a key as a path that starts with $.
func spelledFromRoot(source string) (string, error) {
	switch {
	case strings.HasPrefix(source, "$"):
		return source, nil
	case strings.HasPrefix(source, "/") || source == "":
		return "", fault.New(fault.Invalid, "the path of json_each or json_tree must start with $, unlike %q", source)
	}
	return "$" + quotedStep(source), nil
}

var (
	plainKey  = regexp.MustCompile(`^[A-Za-z][A-Za-z0-9_]*$`)
	escapeKey = strings.NewReplacer(`"`, `\"`, `\`, `\\`)
)

func quotedStep(key string) string { return `."` + escapeKey.Replace(key) + `"` }

func (l *nodeLister) list(text, root string, where locator) error {
	parsed, err := parse(text)
	if err != nil {
		return err
	}
	// In the canonical spelling, the text of every node is a part of this one.
	document, err := l.out.KeepDraft(appendValue(l.out.DraftOf(len(text)), parsed))
	if err != nil {
		return err
	}
	var found value
	if err := where.find(&found, document, true); err != nil || found.Raw == "" {
		return err
	}
	address := func(s string) uintptr { return uintptr(unsafe.Pointer(unsafe.StringData(s))) }
	offset := address(found.Raw) - address(document)
	top := node{text: found.Raw, fullKey: root, path: root, id: countStarts(document[:offset]), parent: -1}
	if l.recursive || !isContainer(top.text) {
		return l.add(top)
	}
	return l.addMembers(top)
}

func isContainer(text string) bool { return text[0] == '{' || text[0] == '[' }

// countStarts returns how many keys and values start in some JSON that has no space.
func countStarts(text string) (count int64) {
	mayStart := true
	for at := 0; at < len(text); at++ {
		c := text[at]
		if mayStart && c != ']' && c != '}' {
			count++
		}
		if c == '"' {
			at += jsonscan.QuotedLength(text[at:]) - 1
		}
		mayStart = c == '[' || c == '{' || c == ',' || c == ':'
	}
	return count
}

func (l *nodeLister) addMembers(container node) (err error) {
	l.site.Spend(len(container.text))
	isObject, index := container.text[0] == '{', 0
	member := node{hasKey: true, path: container.fullKey, id: container.id + 1, parent: -1}
	if l.recursive {
		member.parent = container.id
	}
	jsonscan.Members(container.text, container.text[0], func(key, text string) {
		if err != nil {
			return
		}
		var step string
		switch {
		case !isObject:
			key = strconv.Itoa(index)
			step = "[" + key + "]"
		case plainKey.MatchString(key):
			step = "." + key
		default:
			step = quotedStep(key)
		}
		if err = l.out.Claim(int64(len(container.fullKey) + len(step))); err != nil {
			return
		}
		member.text, member.key, member.fullKey = text, key, container.fullKey+step
		member.id += int64(vector.Bit(isObject)) // for the key
		err = l.add(member)
		member.id += countStarts(text)
		index++
	})
	return err
}

// add appends a node and, if the listing is recursive, all that it contains.
func (l *nodeLister) add(n node) error {
	nodes := l.out.Child(0)
	row := nodes.Len()
	l.out.Poll(row)
	nodes.Resize(row + 1)
	setText := func(field int, text string, isPresent bool) {
		vector.Values[string](nodes.Child(field))[row] = text
		if !isPresent {
			nodes.Child(field).SetNull(row)
		}
	}
	setText(keyField, n.key, n.hasKey)
	setText(valueField, n.text, true)
	setText(typeField, typeOf(valueOf(n.text)), true)
	setText(atomField, n.text, !isContainer(n.text) && n.text != "null")
	setText(fullKeyField, n.fullKey, true)
	setText(pathField, n.path, true)
	vector.Values[types.Int128](nodes.Child(idField))[row] = types.Int128Of(n.id)
	vector.Values[types.Int128](nodes.Child(parentField))[row] = types.Int128Of(n.parent)
	if n.parent < 0 {
		nodes.Child(parentField).SetNull(row)
	}
	if l.recursive && isContainer(n.text) {
		return l.addMembers(n)
	}
	return nil
}
