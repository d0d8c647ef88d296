package variant_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"math/rand/v2"
	"reflect"
	"strings"
	"testing"

	arrowvariant "github.com/apache/arrow-go/v18/parquet/variant"

	"chevron/internal/variant"
	"chevron/types"
)

// randomDocument has containers and strings on both sides of each size at which the encoding changes.
func randomDocument(r *rand.Rand, depth int) any {
	size := []int{0, 1, 2, 3, 63, 64, 255, 256}[r.IntN(8>>depth)]
	switch kind := r.IntN(7); {
	case kind == 0:
		return nil
	case kind == 1:
		return r.IntN(2) == 0
	case kind == 2:
		return float64(r.IntN(2000)-1000) / 8
	case kind == 3 || depth == 2:
		return strings.Repeat("é", r.IntN(2)) + strings.Repeat("x", []int{0, 61, 63, 64, 300}[r.IntN(5)])
	case kind == 4:
		elements := make([]any, max(size, 1)) // arrow-go prints an empty array as null
		for i := range elements {
			elements[i] = randomDocument(r, depth+1)
		}
		return elements
	}
	members := map[string]any{}
	for range size {
		members[fmt.Sprint("k", r.IntN(5000))] = randomDocument(r, depth+1)
	}
	return members
}

func add(b *variant.Builder, document any) {
	switch x := document.(type) {
	case nil:
		b.Null()
	case bool:
		b.Bool(x)
	case float64:
		b.Float(variant.Double, x)
	case string:
		b.Bytes(variant.String, x)
	case []any:
		b.Open()
		for _, element := range x {
			b.Element()
			add(b, element)
		}
		b.Close(variant.Array)
	case map[string]any:
		b.Open()
		for key, member := range x {
			b.Key(key)
			add(b, member)
		}
		b.Close(variant.Object)
	}
}

func finish(t testing.TB, b *variant.Builder) variant.Variant {
	t.Helper()
	metadata, value, err := b.Finish()
	if err != nil {
		t.Fatal(err)
	}
	return variant.Variant{Metadata: string(metadata), Value: string(value)}
}

func wantDocument(t *testing.T, text []byte, want any) {
	t.Helper()
	var got any
	if err := json.Unmarshal(text, &got); err != nil || !reflect.DeepEqual(got, want) {
		t.Fatalf("got %.300s (%v), want %.300v", text, err, want)
	}
}

func TestArrowReadsWhatIsBuiltAndTheReverse(t *testing.T) {
	var b variant.Builder
	var checker variant.Checker
	for seed := range uint64(300) {
		document := randomDocument(rand.New(rand.NewPCG(seed, 0)), 0)
		add(&b, document)
		ours := finish(t, &b)
		read, err := arrowvariant.New([]byte(ours.Metadata), []byte(ours.Value))
		if err != nil {
			t.Fatal(err)
		}
		text, err := read.MarshalJSON()
		if err != nil {
			t.Fatal(err)
		}
		wantDocument(t, text, document)

		written, err := arrowvariant.ParseJSONBytes(text, false)
		if err != nil {
			t.Fatal(err)
		}
		theirs := variant.Variant{Metadata: string(written.Metadata().Bytes()), Value: string(written.Bytes())}
		for _, v := range []variant.Variant{ours, theirs} {
			if isOrdered, err := checker.Check(v); err != nil || !isOrdered {
				t.Fatalf("seed %d: the check gives %t, %v", seed, isOrdered, err)
			}
			wantDocument(t, types.AppendVariantJSON(nil, v, nil), document)
		}
		if types.CompareVariants(ours, theirs) != 0 {
			t.Fatalf("seed %d: two encodings of %.300s differ", seed, text)
		}
	}
}

const keysBA = "\x01\x02\x00\x01\x02ba"

var damaged = map[string]variant.Variant{
	"cut short":    {Metadata: variant.NoKeys, Value: "\x18\x01"},
	"not known":    {Metadata: variant.NoKeys, Value: "\xfc"},
	"version 2":    {Metadata: "\x02\x00\x00", Value: "\x00"},
	"dictionary":   {Metadata: "\x01\x01\x00\x05a", Value: "\x00"},
	"keys is":      {Metadata: keysBA, Value: "\x02\x01\x02\x00\x01\x00"},
	"overlap":      {Metadata: variant.NoKeys, Value: "\x03\x02\x00\x00\x01\x00"},
	"UTF-8":        {Metadata: variant.NoKeys, Value: "\x05\xff"},
	"38 digits":    {Metadata: variant.NoKeys, Value: "\x20\x27\x01\x00\x00\x00"},
	"than 38":      {Metadata: variant.NoKeys, Value: "\x28\x00" + strings.Repeat("\x7f", 16)},
	"outside the ": {Metadata: variant.NoKeys, Value: "\x44" + strings.Repeat("\xff", 8)},
}

func TestDamageIsNamed(t *testing.T) {
	for message, v := range damaged {
		if _, err := new(variant.Checker).Check(v); err == nil || !strings.Contains(err.Error(), message) {
			t.Errorf("got %v, want %q", err, message)
		}
	}
}

func TestACopyHasItsKeysInOrderAndOnce(t *testing.T) {
	v := variant.Variant{Metadata: keysBA, Value: "\x02\x03\x00\x01\x00\x00\x01\x02\x03\x00\x04\x08"}
	if isOrdered, err := new(variant.Checker).Check(v); isOrdered || err != nil {
		t.Fatalf("the check gives %t, %v", isOrdered, err)
	}
	var b variant.Builder
	b.Copy(v)
	if got := string(types.AppendVariantJSON(nil, finish(t, &b), nil)); got != `{"a":true,"b":false}` {
		t.Error(got)
	}
}

func TestNestingIsLimited(t *testing.T) {
	var b variant.Builder
	for range variant.MaxDepth + 1 {
		b.Open()
		b.Element()
	}
	b.Null()
	for range variant.MaxDepth + 1 {
		b.Close(variant.Array)
	}
	metadata, value, err := b.Finish()
	_, checkErr := new(variant.Checker).Check(variant.Variant{Metadata: string(metadata), Value: string(value)})
	if !errors.Is(err, variant.ErrTooDeep) || !errors.Is(checkErr, variant.ErrTooDeep) {
		t.Errorf("building gives %v, and checking %v", err, checkErr)
	}
}

// FuzzCheck has it that whatever passes can be printed, copied and compared.
func FuzzCheck(f *testing.F) {
	var b variant.Builder
	for _, v := range damaged {
		f.Add(v.Metadata, v.Value)
	}
	for seed := range uint64(20) {
		add(&b, randomDocument(rand.New(rand.NewPCG(seed, 0)), 1))
		v := finish(f, &b)
		f.Add(v.Metadata, v.Value)
	}
	f.Fuzz(func(t *testing.T, metadata, value string) {
		v := variant.Variant{Metadata: metadata, Value: value}
		wasOrdered, err := new(variant.Checker).Check(v)
		if err != nil {
			return
		}
		b.Copy(v)
		copied := finish(t, &b)
		if isOrdered, err := new(variant.Checker).Check(copied); err != nil || !isOrdered {
			t.Fatalf("the check of the copy gives %t, %v", isOrdered, err)
		}
		text, copiedText := types.AppendVariant(nil, v, nil), types.AppendVariant(nil, copied, nil)
		if wasOrdered && (types.CompareVariants(v, copied) != 0 || string(text) != string(copiedText)) {
			t.Fatalf("%s is copied as %s", text, copiedText)
		}
		types.AppendVariantJSON(nil, v, nil)
	})
}
