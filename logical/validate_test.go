package logical

import (
	"strings"
	"testing"

	"chevron/types"
)

func TestValidate(t *testing.T) {
	b := &Builder{}
	x, y, text := b.NewColumn("x", types.BigInt), b.NewColumn("y", types.BigInt), b.NewColumn("text", types.Varchar)
	left, right := NewEmpty(SetOf(x, text)), NewEmpty(SetOf(y))
	equal := []Expr{&Compare{Equal, b.Ref(x), b.Ref(y)}}
	read := New(&Ref{ID: 1, Columns: []ColumnID{y}, Sources: []ColumnID{x}})
	filtered := New(&Ref{ID: 1, Columns: []ColumnID{y}, Sources: []ColumnID{x}, Uses: []FilterUse{{ID: 1, Columns: []ColumnID{y}}}})
	for _, c := range []struct {
		root Node
		want string
	}{
		{NewJoin(InnerJoin, left, right, equal), ""},
		{NewJoin(InnerJoin, left, NewFilter(right, equal), nil), ""},
		{New(&With{ID: 1, Definition: left, Body: read}), ""},
		{NewJoin(InnerJoin, NewFilter(left, equal), right, nil), "y#2 is out of scope"},
		{NewFilter(NewJoin(SemiJoin, left, right, nil), equal), "y#2 is out of scope"},
		{NewJoin(InnerJoin, left, left, nil), "defined twice"},
		{NewFilter(left, []Expr{b.Ref(x)}), "BIGINT stands where BOOLEAN is needed"},
		{NewFilter(left, []Expr{&Compare{Equal, b.Ref(x), b.Ref(text)}}), "BIGINT stands where VARCHAR is needed"},
		{NewFilter(left, []Expr{&In{b.Ref(x), []types.Value{types.BigIntOf(2), types.BigIntOf(1)}}}), "not sorted"},
		{New(&Union{Columns: []ColumnID{y}, Branches: []Branch{{left, []ColumnID{text}}}}), "VARCHAR stands where BIGINT is needed"},
		{read, "nothing around it defines $1"},
		{New(&With{ID: 1, Definition: left, Body: filtered}), "no join above makes f1"},
		{New(&Join{Kind: SingleJoin, Left: left, Right: right, BuildLeft: true}), "cannot build its left side"},
		{&Limit{Input: left}, "out of date"},
	} {
		err := b.Validate(&Plan{Root: c.root})
		if (err == nil) != (c.want == "") || err != nil && !strings.Contains(err.Error(), c.want) {
			t.Errorf("%sgives %v, want %q", Printer{Builder: b}.Plan(c.root), err, c.want)
		}
	}
}
