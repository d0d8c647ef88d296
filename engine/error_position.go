package engine

import (
	"fmt"
	"strings"
	"unicode/utf8"

	"github.com/rivo/uniseg"

	"chevron/fault"
)

// excerptBytes is how much of a long line is shown on each side of an error.
const excerptBytes = 60

// showPosition adds to an error that points into sql the line that it points at:
//
//	LINE 2: FROM ordrs
//	             ^
func showPosition(sql string, err *error) {
	offset := fault.OffsetOf(*err)
	if offset < 0 || offset > len(sql) {
		return
	}
	before := sql[strings.LastIndexByte(sql[:offset], '\n')+1 : offset]
	after, _, _ := strings.Cut(sql[offset:], "\n")
	if len(before) > excerptBytes {
		before = "..." + before[runeStart(before, len(before)-excerptBytes):]
	}
	if len(after) > excerptBytes {
		after = after[:runeStart(after, excerptBytes)] + "..."
	}
	flatten := strings.NewReplacer("\t", " ", "\r", "")
	before = fmt.Sprintf("LINE %d: %s", strings.Count(sql[:offset], "\n")+1, flatten.Replace(before))
	indent := strings.Repeat(" ", uniseg.StringWidth(before))
	*err = fmt.Errorf("%w\n\n%s%s\n%s^", *err, before, flatten.Replace(after), indent)
}

func runeStart(text string, at int) int {
	for at > 0 && !utf8.RuneStart(text[at]) {
		at--
	}
	return at
}
