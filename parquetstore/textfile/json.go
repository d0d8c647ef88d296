package textfile

import (
	"strings"

	"chevron/internal/jsonscan"
	"chevron/types"
	"chevron/vector"
)

func isJSONSpace(c byte) bool { return c == ' ' || c == '\t' || c == '\r' || c == '\n' }

// jsonSplitter splits JSON into its records, which it does not check.
type jsonSplitter struct {
	framing Framing
	newline byte
	// maxRows bounds a piece.
	maxRows int

	records []string
	starts  []int
}

func (s *jsonSplitter) start(row int) int { return s.starts[row] }

func (s *jsonSplitter) split(bytes []byte, limit int, atEnd bool) (at, rows int, _ error) {
	text := vector.AsString(bytes)
	s.records, s.starts = s.records[:0], s.starts[:0]
	for at < limit && len(s.records) < s.maxRows {
		from, to, end, err := s.next(text[at:], atEnd)
		if err != nil {
			err.offset += int64(at)
			return 0, 0, err
		}
		if end == 0 {
			break
		}
		if from < to {
			s.records, s.starts = append(s.records, text[at+from:at+to]), append(s.starts, at+from)
		}
		at += end
	}
	return at, len(s.records), nil
}

// next finds the first record, which may be empty, and the end of what separates it from the next.
// That end is zero if the text is too short to tell.
func (s *jsonSplitter) next(text string, atEnd bool) (from, to, end int, _ *flaw) {
	if s.framing == Lines {
		end = (&dialect{newline: s.newline}).lineLength(text, atEnd)
		to = end
		for to > 0 && isJSONSpace(text[to-1]) {
			to--
		}
		return skipSpace(text[:to], 0), to, end, nil
	}
	from = skipSpace(text, 0)
	to = valueEnd(text, from)
	end = skipSpace(text, to)
	switch isCut := end == len(text); {
	case isCut && !atEnd:
		return 0, 0, 0, nil
	case s.framing == Array:
		end, err := elementEnd(text, end, atEnd)
		return from, to, end, err
	case !isCut && text[end] == ',':
		return from, to, end + 1, nil
	case !isCut && from == to:
		return 0, 0, 0, flawAt(from, "", "has a %q that closes nothing", text[from])
	}
	return from, to, end, nil
}

// elementEnd returns where the comma after an element of the file's array ends or, after the last, the file.
// It is zero if the text is too short to tell.
func elementEnd(text string, at int, atEnd bool) (int, *flaw) {
	next := skipSpace(text, min(at+1, len(text)))
	switch isLast := next == len(text); {
	case isLast && !atEnd:
		return 0, nil
	case isLast && (at == len(text) || text[at] != ']'):
		return 0, unclosedArray(at)
	case isLast:
		return next, nil
	case text[at] == ',':
		return at + 1, nil
	case text[at] == ']':
		return 0, flawAt(next, "format = 'unstructured' to make a row of each array", "follows the file's array")
	}
	return 0, flawAt(at, "", "lacks a comma between two elements of the file's array")
}

func unclosedArray(offset int) *flaw {
	return flawAt(offset, "", "ends the file before its array is closed, so the file seems to be cut short")
}

func skipSpace(text string, at int) int {
	for at < len(text) && isJSONSpace(text[at]) {
		at++
	}
	return at
}

// valueEnd returns where the value at a position ends, going by its brackets and quotes alone.
func valueEnd(text string, at int) int {
	for depth := 0; at < len(text); {
		switch c := text[at]; {
		case c == '"':
			at += jsonscan.QuotedLength(text[at:])
		case c == '{' || c == '[':
			depth++
			at++
		case depth == 0 && (c == '}' || c == ']' || c == ',' || isJSONSpace(c)):
			return at
		case c == '}' || c == ']':
			depth--
			at++
		default:
			at++
			continue
		}
		if depth == 0 {
			break
		}
	}
	return at
}

// jsonSampler finds the framing and the columns of a JSON file.
type jsonSampler struct {
	file *File
	*jsonSplitter
	observer jsonObserver
}

// newJSONSampler reads the head of a file, from after any byte order mark, and sets where its records start.
func newJSONSampler(f *File, spellings *spellings, head string, atEnd bool) (*jsonSampler, error) {
	first := skipSpace(head, int(f.start))
	f.framing = f.options.Framing
	if f.framing == "" {
		f.framing = detectFraming(head[first:], f.newline, atEnd)
	}
	if f.framing == Array && first < len(head) {
		if head[first] != '[' {
			return nil, flawAt(first, "format = 'auto'", "does not start an array")
		}
		f.start = int64(first + 1)
		if atEnd && skipSpace(head, first+1) == len(head) {
			return nil, unclosedArray(first)
		}
	}
	return &jsonSampler{f, f.newJSONSplitter(1), newJSONObserver(spellings, f.options)}, nil
}

// detectFraming looks at a text that starts with its first value.
func detectFraming(head string, newline byte, atEnd bool) Framing {
	end := valueEnd(head, 0)
	line := (&dialect{newline: newline}).lineLength(head, atEnd)
	switch {
	case strings.HasPrefix(head, "[") && skipSpace(head, end) == len(head):
		return Array
	case line == 0 && end == len(head), end <= line && skipSpace(head[:line], end) == line:
		return Lines
	}
	// A first line that is damaged should fail alone, and not take the next ones with it.
	if second, _, _ := strings.Cut(head[line:], string(newline)); strings.HasPrefix(second, "{") &&
		strings.HasPrefix(head, "{") && !jsonscan.Valid(head[:end]) && jsonscan.Valid(second) {
		return Lines
	}
	return Sequence
}

func (f *File) newJSONSplitter(columns int) *jsonSplitter {
	return &jsonSplitter{framing: f.framing, newline: f.newline, maxRows: max(maxPieceFields/max(columns, 1), 1)}
}

func (s *jsonSampler) observe(p piece) error {
	for row, record := range s.records {
		s.observer.offset = p.from + int64(s.starts[row])
		switch {
		case !jsonscan.Valid(record) && s.file.options.IgnoreErrors:
		case !jsonscan.Valid(record):
			return notJSON(s.observer.offset, record)
		case record[0] != '{' && s.file.options.IgnoreErrors && s.file.shape.kind == objects:
		default:
			s.observer.observe(&s.file.shape, record, 0)
		}
		if len(s.file.shape.members) > maxColumns {
			return &flaw{s.observer.offset, "brings the keys of the records to more than a table has columns",
				"records = false, or with the columns that you need"}
		}
	}
	return nil
}

func (s *jsonSampler) finish(bool) (end int64, _ error) { return 0, nil }

func notJSON(offset int64, record string) *flaw {
	return &flaw{offset, "is not valid JSON: " + excerpt(types.TrimSpace(record)),
		"ignore_errors = true to leave such records out, or with format = 'unstructured' if they span lines"}
}
