package jsonscan

import (
	"encoding/json"
	"regexp"
	"strings"
	"testing"
)

// beyondStandard matches any text that may use what only one of the two readers takes.
var beyondStandard = regexp.MustCompile(`(?i)nan|inf|,\s*[\]}]|\\ud[89a-f]`)

func FuzzAgreesWithStandard(f *testing.F) {
	seeds := []string{
		`{"a": [1, {"b\"": -2e+1}], "\u0061": null} `, `[0.5,true,"\u00e9"]`,
		`01`, `[1 2]`, `{"a"}`, `"\u+123"`, `1.e3`, `[nan,]`,
		`[1234567,123456789.0123456789]`, `[1/2345678]`, `[1:2345678]`,
		`"more than éight\\ bytes ! # [ ]"`, "\"the tab\tis raw\"",
	}
	for _, text := range seeds {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		whole, err := Find(text, nil, false)
		if len(text) <= MaxDepth && !beyondStandard.MatchString(text) && (err == nil) != json.Valid([]byte(text)) {
			t.Fatalf("%q gives %v", text, err)
		}
		for _, opener := range []byte("[{") {
			if want := err == nil && whole[0] == opener; Members(text, opener, func(_, _ string) {}) != want {
				t.Fatalf("whether %q has members after %c should be %v", text, opener, want)
			}
		}
		if err != nil || !strings.ContainsAny(whole[:1], "[{") {
			return
		}
		index, seen := 0, map[string]bool{}
		Members(text, whole[0], func(key, member string) {
			found, err := Find(text, []Step{{Key: key, Index: index, Objects: true, Arrays: true}}, index%2 == 0)
			if err != nil || found != member && (whole[0] == '[' || !seen[key]) {
				t.Fatalf("member %d of %q is %q, %v; want %q", index, text, found, err, member)
			}
			index++
			seen[key] = true
		})
	})
}

func FuzzAFormAgreesWithMembers(f *testing.F) {
	const record = `{"id": 12345678901,"a key of more than twenty-four bytes":` +
		`"a long, plain text","x":[1.5e3],"t":true} `
	for _, text := range []string{
		record, strings.Replace(record, "123", "0", 1), strings.Replace(record, "plain", "pl\tin", 1),
		strings.Replace(record, "plain", `é\"`, 1), strings.Replace(record, "1.5", "1.", 1), record + "}",
	} {
		f.Add(record, text)
	}
	f.Fuzz(func(t *testing.T, first, text string) {
		form := FormOf(first)
		if form == nil {
			return
		}
		columns := make([][]string, len(form.Keys))
		for i := range columns {
			columns[i] = make([]string, 1)
		}
		if !form.Split(first, columns, 0) {
			t.Fatalf("%q lacks its own form", first)
		}
		if !form.Split(text, columns, 0) {
			return
		}
		gap := 0
		isObject := Members(text, '{', func(key, member string) {
			if key != form.Keys[gap] || member != columns[gap][0] {
				t.Fatalf("%q has %q: %q, but by its form %q", text, key, member, columns[gap][0])
			}
			gap++
		})
		if !isObject || gap != len(columns) {
			t.Fatalf("%q does not have the form of %q", text, first)
		}
	})
}
