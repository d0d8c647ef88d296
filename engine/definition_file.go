package engine

import (
	"encoding/json"
	"regexp"
	"strings"

	"chevron/fault"
	"chevron/sqlfront"
)

// definitionHeader is what the file of a view or a macro says besides its SQL, as JSON in a comment:
//
//	-- chevron: {"comment":"Open orders","rights":["sales.*"],"tables":{"orders":"main"}}
//	SELECT * FROM orders WHERE open
type definitionHeader struct {
	sqlfront.Comments
	// Rights has the patterns of what its maker could see, and is nil for everything. The text never reaches more,
	// whatever becomes of the views and macros that it names, and whichever path it computes.
	Rights []string `json:"rights,omitzero"`
	// Tables and Macros give the schema of each bare name, in lower case, that was not found in the definition's own.
	// So no table that is made or dropped later changes which one is meant.
	Tables map[string]string `json:"tables,omitempty"`
	Macros map[string]string `json:"macros,omitempty"`
	// Materialized is nil for a view that stores no rows.
	Materialized *materializedHeader `json:"materialized,omitempty"`
}

var headerLine = regexp.MustCompile(`(?m)^--[ \t]*chevron:(.*)\n?`)

// splitHeader returns the header of a file, and the rest.
func splitHeader(text string) (header definitionHeader, body string, _ error) {
	at := headerLine.FindStringSubmatchIndex(text)
	if at == nil {
		return header, text, nil
	}
	decoder := json.NewDecoder(strings.NewReader(text[at[2]:at[3]]))
	// A later version may add a field that narrows the rights.
	decoder.DisallowUnknownFields()
	if err := decoder.Decode(&header); err != nil {
		return definitionHeader{}, "", fault.New(fault.Invalid,
			`the line "-- chevron:" of its file cannot be read: %w`, err)
	}
	return header, text[:at[0]] + text[at[1]:], nil
}

// before returns the text of a file with the header, which is left out if it says nothing.
func (h definitionHeader) before(body string) string {
	body = strings.TrimSpace(body) + "\n"
	var line strings.Builder
	encoder := json.NewEncoder(&line)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(h) // strings always encode
	// Only the first such line counts, so one in the user's text must not be the first.
	if line.String() == "{}\n" && !headerLine.MatchString(body) {
		return body
	}
	return "-- chevron: " + line.String() + body
}

// maker returns a user who sees what the definition may reach.
func (h definitionHeader) maker() User {
	if h.Rights == nil {
		return User{}
	}
	return User{Tables: Allow(h.Rights...)}
}

// texts returns the patterns of a list. It is nil only for a list that has every table.
func (l *AllowList) texts() []string {
	if l == nil || l.hasPattern("*") {
		return nil
	}
	texts := make([]string, len(l.patterns))
	for i, p := range l.patterns {
		texts[i] = p.text
	}
	return texts
}
