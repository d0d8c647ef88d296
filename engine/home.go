package engine

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"chevron/catalog"
	"chevron/fault"
	"chevron/sqlfront"
)

// home is one use of a saved view or macro. It implements [sqlfront.Home], and is the [sqlfront.Catalog] of the text.
//
// A view's text sees what its maker could, whoever reads it. A macro's text sees only what both its maker and its
// caller may. Neither sees a temporary object.
type home struct {
	view *view
	// caller is nil if the statement itself names the definition.
	caller *home
	*saved
	// readers must all be able to see what the text names.
	readers []User
	// owner is the innermost view, which may be this one, or nil for a macro that the statement calls.
	owner *home
	// searched is set while the definition is being created. It has further schemas for a bare name to be found in.
	searched []string

	// Only an owner has these: what its text and its macros have named, and those macros.
	reached []catalog.Name
	macros  []*home
	// conceals says that some of that is hidden from the user.
	conceals bool
}

// newHome begins a use of a definition by the text that is acting.
func (v *view) newHome(s *saved) (*home, error) {
	h := &home{view: v, caller: v.acting, saved: s, readers: []User{s.header.maker()}}
	path := []string{h.Name().String()}
	for outer := h.caller; outer != nil; outer = outer.caller {
		path = append(path, outer.Name().String())
		if outer.is(s.Kind, h.Name()) {
			slices.Reverse(path)
			return nil, fault.New(fault.Invalid,
				"the %s %q uses itself: %s", s.Kind, h.Name(), strings.Join(path, " uses "))
		}
	}
	switch {
	case s.Kind == catalog.ViewDefinition:
		h.owner = h
	case h.caller == nil:
		h.readers = append(h.readers, v.user)
	default:
		h.readers = append(h.readers, h.caller.readers...)
		h.owner = h.caller.owner
		if h.owner != nil {
			h.owner.macros = append(h.owner.macros, h)
		}
	}
	return h, nil
}

func (h *home) parseView(ctx context.Context) *sqlfront.View {
	if h.broken != nil {
		return sqlfront.BrokenView(h.broken, h)
	}
	parsed := h.view.parser.ParseView(ctx, h.Text, h)
	parsed.Comments = h.header.Comments
	return parsed
}

func (h *home) parseMacro(ctx context.Context) (macro *sqlfront.Macro, err error) {
	if err = h.broken; err == nil {
		macro, err = h.view.parser.ParseMacro(ctx, h.Text, h)
	}
	if err != nil {
		return nil, fault.New(fault.CodeOf(err), "in the macro %q: %w", h.Name(), err)
	}
	macro.Comments = h.header.Comments
	return macro, nil
}

// readers returns those who must be able to see what the acting text names.
func (v *view) readers() []User {
	if v.acting != nil {
		return v.acting.readers
	}
	return []User{v.user}
}

// maySee reports whether the acting text may see what the lake calls name.
func (v *view) maySee(name catalog.Name) bool {
	return !slices.ContainsFunc(v.readers(), func(reader User) bool { return !v.mayRead(reader, name) })
}

// noteUse records that the acting text has named a table or a definition.
func (v *view) noteUse(name catalog.Name) {
	if v.mayRead(v.user, name) {
		v.access.opened = append(v.access.opened, name)
	}
	v.acting.noteReached(name)
}

func (h *home) noteReached(names ...catalog.Name) {
	if h != nil && h.owner != nil {
		h.owner.reached = append(h.owner.reached, names...)
	}
}

// actAs makes a text, or for nil the statement, the one that looks up names, until the result is called.
func (v *view) actAs(h *home) (end func()) {
	before := v.acting
	v.acting = h
	return func() { v.acting = before }
}

// Name implements [sqlfront.Home].
func (h *home) Name() catalog.Name { return h.Definition.Name }

// Environment implements [sqlfront.Home].
func (h *home) Environment(caller *sqlfront.Environment) *sqlfront.Environment {
	env := *caller
	env.Catalog = h
	env.Schema = h.Name().Schema
	env.Macro = nil
	env.SavedMacro = h.macro
	if h.owner != nil {
		env.Variable = nil
	}
	return &env
}

// Finish implements [sqlfront.Home].
func (h *home) Finish(err error) (conceals bool, _ error) {
	v := h.view
	err = cmp.Or(err, h.checkMacros())
	if err == nil {
		conceals = slices.ContainsFunc(h.reached, func(name catalog.Name) bool { return !v.mayRead(v.user, name) })
		h.conceals = conceals
		v.conceals = v.conceals || conceals
		return conceals, nil
	}
	code := fault.CodeOf(err)
	if code == fault.Canceled || code == fault.Timeout || v.user.hasRightsOf(h.header.maker()) {
		return false, err
	}
	v.options.Logger.Warn("a view failed for a user who may not see why", "view", h.Name().String(), "error", err)
	if code != fault.Changed && code != fault.Unavailable && code != fault.Exhausted {
		code = fault.Invalid
	}
	return false, fault.New(code,
		"it cannot be read; the cause may show what you cannot see, so it is only in the server's log")
}

// withoutPlan keeps a fault in a rule, which comes with the whole plan, from a user who may not see all of that.
func (v *view) withoutPlan(err error) error {
	if !v.conceals || fault.CodeOf(err) != fault.Internal {
		return err
	}
	v.options.Logger.Error("a query over a view could not be planned", "error", err)
	return fault.New(fault.Internal, "the query could not be planned; the cause is in the server's log")
}

// checkMacros refuses a macro whose maker could not see all that the view reads.
// It is given the view's hidden columns and may decide which rows pass, so replacing it would reveal them.
func (h *home) checkMacros() error {
	for _, macro := range h.macros {
		maker := macro.header.maker()
		for _, name := range h.reached {
			isMacro := func(other *home) bool { return other.Name() == name }
			if !h.view.mayRead(maker, name) && !slices.ContainsFunc(h.macros, isMacro) {
				return fault.New(fault.Denied,
					"the macro %q was saved by a user who may not see %q, which the view reads; "+
						"save the macro again as one who may", macro.Name(), name)
			}
		}
	}
	return nil
}

// bareSchema is [view.bareSchema] for the text.
func (h *home) bareSchema() string {
	if h.Name().Schema == h.view.defaultSchema() {
		return catalog.DefaultSchema
	}
	return h.Name().Schema
}

// lookUp calls find with a name in the schema that the text means, and reports what that does.
// While the definition is being created it also tries others, and notes in schemas where the name was.
func (h *home) lookUp(name catalog.Name, schemas *map[string]string, find func(catalog.Name) (found bool)) bool {
	defer h.view.actAs(h)()
	if name.Schema != "" {
		return find(name)
	}
	bare := strings.ToLower(name.Table)
	if find(catalog.Name{Schema: cmp.Or((*schemas)[bare], h.bareSchema()), Table: name.Table}) {
		return true
	}
	for _, schema := range h.searched {
		if find(catalog.Name{Schema: schema, Table: name.Table}) {
			if *schemas == nil {
				*schemas = map[string]string{}
			}
			(*schemas)[bare] = schema
			return true
		}
	}
	return false
}

func (h *home) macro(ctx context.Context, name catalog.Name) (macro *sqlfront.Macro, err error) {
	h.lookUp(name, &h.header.Macros, func(name catalog.Name) bool {
		macro, err = h.view.savedMacro(ctx, name)
		return macro != nil || err != nil
	})
	return macro, err
}

// Resolve implements [sqlfront.Catalog].
func (h *home) Resolve(ctx context.Context, name catalog.Name) (relation sqlfront.Relation, err error) {
	find := func(name catalog.Name) bool {
		relation, err = h.view.resolveStored(ctx, name)
		return fault.CodeOf(err) != fault.NotFound
	}
	found := h.lookUp(name, &h.header.Tables, find)
	if !found && name.Schema == "" && mayMeanSystemTable(name.Table) {
		found = find(catalog.Name{Schema: systemSchema, Table: name.Table})
	}
	if found {
		return relation, err
	}
	return relation, h.notFound(ctx, name)
}

// ResolveAt implements [sqlfront.Catalog].
func (h *home) ResolveAt(ctx context.Context, name catalog.Name, at catalog.Version) (table catalog.Table, err error) {
	find := func(name catalog.Name) bool {
		table, err = h.view.openAt(ctx, name, at)
		return fault.CodeOf(err) != fault.NotFound
	}
	if h.lookUp(name, &h.header.Tables, find) {
		return table, err
	}
	return nil, h.notFound(ctx, name)
}

func (h *home) notFound(ctx context.Context, name catalog.Name) error {
	if h.view.objects.relation(name) != nil {
		return fault.New(fault.NotFound, "%q is temporary, and a saved %s sees only the lake", name.Table, h.Kind)
	}
	return h.view.notFound(ctx, h.qualify(name))
}

func (h *home) qualify(name catalog.Name) catalog.Name {
	name.Schema = cmp.Or(name.Schema, h.header.Tables[strings.ToLower(name.Table)], h.bareSchema())
	return name
}

// List implements [sqlfront.Catalog]. Like the system tables, it tells what the session sees.
func (h *home) List(ctx context.Context) ([]catalog.Name, error) { return h.view.List(ctx) }

// Expect implements [sqlfront.Catalog].
func (h *home) Expect(ctx context.Context, names func() []catalog.Name) {
	defer h.view.actAs(h)()
	h.view.stored.Expect(ctx, func() (stored []catalog.Name) {
		for _, name := range names() {
			if name = h.qualify(name); !isReservedSchema(name.Schema) {
				stored = append(stored, name)
			}
		}
		return stored
	})
}

// TableFunctions implements [sqlfront.Catalog].
func (h *home) TableFunctions() catalog.TableFunctions { return h.view.TableFunctions() }

// Call implements [sqlfront.Catalog].
func (h *home) Call(ctx context.Context, f *catalog.TableFunction, args catalog.Arguments) (catalog.Table, error) {
	defer h.view.actAs(h)()
	return h.view.Call(ctx, f, args)
}
