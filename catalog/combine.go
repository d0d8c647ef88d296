package catalog

import (
	"cmp"
	"context"
	"slices"

	"chevron/fault"
)

// Combine returns one source with the tables and the functions of several. All its fields are set, but Begin and
// OpenDestination only if one of them has it. Writes go to the first that does.
//
// Of two tables with one name, that of the earlier source hides the other.
// The default schema is that of the first source that has one, and holds for the tables of all.
func Combine(sources ...Source) Source {
	all := combination{sources: slices.Clone(sources)}
	for _, source := range sources {
		all.defaultSchema = cmp.Or(all.defaultSchema, source.DefaultSchema)
	}
	all.defaultSchema = cmp.Or(all.defaultSchema, DefaultSchema)
	combined := Source{
		View:          all.view,
		Begin:         all.begin(),
		DefaultSchema: all.defaultSchema,
		Preloadable:   all.preloadable,
		CacheUsage:    all.cacheUsage,
		Close:         all.close,
	}
	if i := slices.IndexFunc(sources, func(source Source) bool { return source.OpenDestination != nil }); i >= 0 {
		combined.OpenDestination = sources[i].OpenDestination
	}
	return combined
}

type combination struct {
	sources       []Source
	defaultSchema string
}

func (c *combination) view(mayRead func(Name) bool) View {
	if len(c.sources) == 1 {
		return c.sources[0].View(mayRead)
	}
	combined := &combinedView{combination: c}
	for _, source := range c.sources {
		combined.views = append(combined.views, source.View(mayRead))
	}
	return combined
}

// begin returns the Begin of the combination.
func (c *combination) begin() func() Transaction {
	writable := slices.IndexFunc(c.sources, func(source Source) bool { return source.Begin != nil })
	if writable < 0 {
		return nil
	}
	return func() Transaction {
		transaction := c.sources[writable].Begin()
		changed := &combination{sources: slices.Clone(c.sources), defaultSchema: c.defaultSchema}
		changed.sources[writable].View = transaction.View
		return combinedTransaction{transaction, changed}
	}
}

// combinedTransaction is a transaction of one source, whose views have the other sources too.
type combinedTransaction struct {
	Transaction
	changed *combination
}

func (t combinedTransaction) View(mayRead func(Name) bool) View { return t.changed.view(mayRead) }

func (c *combination) preloadable(ctx context.Context) (all []Name, _ error) {
	for _, source := range c.sources {
		if source.Preloadable == nil {
			continue
		}
		names, err := source.Preloadable(ctx)
		if err != nil {
			return nil, err
		}
		all = append(all, names...)
	}
	return all, nil
}

func (c *combination) cacheUsage() (total CacheUsage) {
	for _, source := range c.sources {
		if source.CacheUsage != nil {
			usage := source.CacheUsage()
			total.Bytes += usage.Bytes
			total.Hits += usage.Hits
			total.Misses += usage.Misses
		}
	}
	return total
}

func (c *combination) close() {
	for _, source := range c.sources {
		if source.Close != nil {
			source.Close()
		}
	}
}

// combinedView has a view of each source.
type combinedView struct {
	*combination
	views []View
}

func (c *combinedView) Tables(ctx context.Context) (all []Name, _ error) {
	earlier := map[Name]bool{}
	for _, view := range c.views {
		names, err := view.Tables(ctx)
		if err != nil {
			return nil, err
		}
		for _, name := range names {
			if !earlier[name.folded()] {
				all = append(all, name.qualified())
			}
		}
		// One source may have names that differ only in letter case, so these are noted only now.
		for _, name := range names {
			earlier[name.folded()] = true
		}
	}
	slices.SortFunc(all, Name.Compare)
	return all, nil
}

func (c *combinedView) Open(ctx context.Context, name Name) (Table, error) {
	return c.find(name, func(view View, name Name) (Table, error) { return view.Open(ctx, name) })
}

func (c *combinedView) OpenAt(ctx context.Context, name Name, at Version) (Table, error) {
	return c.find(name, func(view View, name Name) (Table, error) { return view.OpenAt(ctx, name, at) })
}

// find returns the answer of the first source that knows a name.
func (c *combinedView) find(name Name, open func(View, Name) (Table, error)) (Table, error) {
	hasAlias := name.folded().Schema == DefaultSchema && c.defaultSchema != DefaultSchema
	for i, view := range c.views {
		table, err := open(view, name)
		if fault.CodeOf(err) == fault.NotFound && hasAlias && c.sources[i].DefaultSchema != c.defaultSchema {
			table, err = open(view, Name{Schema: c.defaultSchema, Table: name.Table})
		}
		if fault.CodeOf(err) != fault.NotFound {
			return table, err
		}
	}
	return nil, noTable(name)
}

func (c *combinedView) Expect(ctx context.Context, names func() []Name) {
	for _, view := range c.views {
		view.Expect(ctx, names)
	}
}

func (c *combinedView) Functions() (all TableFunctions) {
	for _, view := range c.views {
		all = append(all, view.Functions()...)
	}
	return all
}

func (c *combinedView) Schemas(ctx context.Context) (all []string, _ error) {
	for _, view := range c.views {
		schemas, err := DefinitionsOf(view).Schemas(ctx)
		if err != nil {
			return nil, err
		}
		all = append(all, schemas...)
	}
	slices.Sort(all)
	return slices.Compact(all), nil
}

func (c *combinedView) DefinitionNames(ctx context.Context, kind DefinitionKind) (all []Name, _ error) {
	for _, view := range c.views {
		names, err := DefinitionsOf(view).DefinitionNames(ctx, kind)
		if err != nil {
			return nil, err
		}
		all = append(all, names...)
	}
	slices.SortFunc(all, Name.Compare)
	return slices.Compact(all), nil
}

func (c *combinedView) Definition(ctx context.Context, kind DefinitionKind, name Name) (*Definition, error) {
	for _, view := range c.views {
		if found, err := DefinitionsOf(view).Definition(ctx, kind, name); fault.CodeOf(err) != fault.NotFound {
			return found, err
		}
	}
	return nil, NoDefinition(kind, name)
}
