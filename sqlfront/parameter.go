package sqlfront

import (
	"slices"
	"strconv"
	"strings"

	"github.com/sqlc-dev/darkwing/ast"

	"chevron/fault"
	"chevron/logical"
	"chevron/types"
)

// maxParameters bounds the list of names, which a single use such as $1000000000 would otherwise fill.
const maxParameters = 1 << 17

// numberParameters numbers them as they stand in the text. The parser's own numbers follow its order of work.
func (s *Statement) numberParameters() error {
	if !strings.ContainsAny(s.Text, "?$") {
		return nil
	}
	var uses []*ast.ParameterExpression
	walk(s.tree, func(n ast.Node) bool {
		if use, ok := n.(*ast.ParameterExpression); ok {
			uses = append(uses, use)
		}
		return true
	})
	slices.SortFunc(uses, func(a, b *ast.ParameterExpression) int { return a.Pos() - b.Pos() })
	s.parameterIndex = make(map[*ast.ParameterExpression]int, len(uses))
	named := map[string]int{}
	for i, use := range uses {
		if (use.Kind == ast.ParameterNamed) != (uses[0].Kind == ast.ParameterNamed) {
			return fault.At(use.Pos(), fault.New(fault.Invalid, "named and numbered parameters cannot be mixed"))
		}
		number := use.Number
		switch {
		case i > 0 && uses[i-1].Pos() == use.Pos():
			number = s.parameterIndex[uses[i-1]] + 1
		case use.Kind == ast.ParameterAnonymous:
			number = len(s.Parameters) + 1
		case use.Kind == ast.ParameterNamed:
			key := strings.ToLower(use.Name)
			if named[key] == 0 {
				s.Parameters = append(s.Parameters, use.Name)
				named[key] = len(s.Parameters)
			}
			number = named[key]
		}
		if number < 1 || number > maxParameters {
			err := fault.New(fault.Exhausted, "parameters are numbered from 1 to %d", maxParameters)
			return fault.At(use.Pos(), err)
		}
		for len(s.Parameters) < number {
			s.Parameters = append(s.Parameters, strconv.Itoa(len(s.Parameters)+1))
		}
		s.parameterIndex[use] = number - 1
	}
	return nil
}

func (b *binder) parameter(use *ast.ParameterExpression) logical.Expr {
	i := b.statement.parameterIndex[use]
	if b.env.ParameterColumns != nil {
		return b.Ref(b.env.ParameterColumns[i])
	}
	if b.env.Inferred == nil {
		return coercibleOf(b.env.Parameters[i])
	}
	param := &logical.Param{Inferred: &b.env.Inferred[i]}
	if b.env.OnParameter != nil {
		b.env.OnParameter(i, param)
	}
	return param
}

// coercibleOf returns a constant. If it is text or an integer, it takes the type of what it is used with, as a
// literal does.
func coercibleOf(value types.Value) logical.Expr {
	isCoercible := !value.IsNull() && (value.Type == types.Varchar || value.Type.IsInteger())
	return &logical.Const{Value: value, Literal: isCoercible}
}
