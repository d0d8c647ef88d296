package viewstore

import (
	"encoding/json"
	"testing"

	"chevron/catalog"
)

// FuzzManifest gives any content a right checksum. What is then accepted must be safe to use.
func FuzzManifest(f *testing.F) {
	const table = `"folder": "F", "tables": [{"parts": "AQAAAAAAAAAAAAAAAAAAAA=="}]`
	for _, rest := range []string{
		`"segments": [{"boxes": [[[0, 1]]], "files": [{"name": "a.parquet"}], "summarized": true}]`,
		`"segments": [{"boxes": [[[0, 2]]], "files": [{"name": "a.parquet"}]}]`,
		`"segments": [{"boxes": [[[0, 1]]], "files": [{"name": "../a.parquet"}]}]`,
		`"empty": [[[0, 1]], [[0, 1]]]`, `"empty": [[[1, 0]]]`, `"empty": [[[-1, 0]]]`, `"empty": [[[0]]]`,
		`"empty": [[[]]]`, `"empty": [[]]`,
	} {
		f.Add("{"+table+", "+rest+"}", true)
	}
	f.Fuzz(func(t *testing.T, content string, appendable bool) {
		compact, err := json.Marshal(json.RawMessage(content))
		if err != nil {
			return
		}
		text, _ := json.Marshal(envelope{formatVersion, checksumOf(string(compact)), compact})
		m, err := decodeManifest(text)
		if err != nil {
			return
		}
		subject := new(Subject)
		for range m.Tables {
			table := &catalog.Generated{Known: catalog.Facts{Parts: make([]catalog.Part, 2)}}
			subject.Sources = append(subject.Sources, Source{table, []catalog.Identity{{1}, {2}}, appendable})
		}
		c, err := holdingOf(m, subject).coverage(subject)
		if err == nil && len(c.Remainder) == 0 && len(m.Tables[0].Parts) < 2*identityBytes {
			t.Errorf("one part covers two: %s", content)
		}
	})
}
