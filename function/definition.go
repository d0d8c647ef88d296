package function

import (
	"time"

	"chevron/types"
)

// Definition is what the name of a function stands for. It has Overloads, Bind or
// BindAggregate. With Overloads and Bind, Bind is asked first and may return nil, nil.
type Definition struct {
	Name    string
	Aliases []string
	// Usage, such as "left(text, count)", and Summary, a sentence, make the reference.
	Usage, Summary string

	Overloads     []Overload
	Bind          func(call *Call) (*Scalar, error)
	BindAggregate func(call *Call) (*Aggregate, error)
}

// Family is a group of definitions, and a section of the reference.
type Family struct {
	Title       string
	Definitions []Definition
}

// Overload is one signature of a scalar function with fixed types.
type Overload struct {
	Params []types.Type
	// Variadic lets the last parameter repeat.
	Variadic bool
	Result   types.Type
	Traits   Trait
	Role     Role
	// Kernel is the code, unless Prepare is set to make it from the call's constants or settings.
	Kernel  Kernel
	Prepare func(call *Call) (func(*Site) Kernel, error)
}

// Call is a use of a function, as far as it is known when planning.
type Call struct {
	*Resolver
	Name string
	Args []Arg
}

// Arg is an argument of a [Call].
type Arg struct {
	Type types.Type
	// Name is that of `name := value`, or that of a bare column.
	Name string
	// Value is the argument's value if it is a constant.
	Value *types.Value
	// Literal marks a quoted string or an integer as typed, which takes whatever type fits it.
	Literal bool
	// Lambda is set, in place of the rest, for a lambda of Arity parameters.
	// It binds the body and returns its type. The Params entry for it is the type to cast the body to.
	Lambda func(params []types.Type) (types.Type, error)
	Arity  int
}

// Env is what functions know of the session and the statement.
type Env struct {
	Zone *time.Location
	// Now returns when the statement began. It is called while a function is bound, and not by its kernel.
	Now                   func() time.Time
	Catalog, Schema, User string
}

// Signature returns an overload whose kernel keeps nothing between calls.
func Signature(result types.Type, traits Trait, kernel Kernel, params ...types.Type) Overload {
	return Overload{Params: params, Result: result, Traits: traits, Kernel: kernel}
}

// Stateful returns an overload that makes a kernel for each goroutine, so that the kernel can keep buffers.
func Stateful(result types.Type, traits Trait, newKernel func(*Site) Kernel, params ...types.Type) Overload {
	prepare := func(*Call) (func(*Site) Kernel, error) { return newKernel, nil }
	return Overload{Params: params, Result: result, Traits: traits, Prepare: prepare}
}

// Text returns the value of an argument that is a constant string.
func (a Arg) Text() (string, bool) {
	if a.Value == nil || a.Value.IsNull() || a.Type != types.Varchar {
		return "", false
	}
	return types.As[string](*a.Value), true
}

// IsNull reports whether the argument is a constant NULL.
func (a Arg) IsNull() bool { return a.Value != nil && a.Value.IsNull() }
