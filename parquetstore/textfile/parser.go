package textfile

import (
	"cmp"
	"slices"
	"strings"

	"chevron/internal/jsonscan"
	"chevron/internal/memory"
	"chevron/types"
	"chevron/vector"
)

// parser makes vectors of the pieces of one file of a table. It serves one goroutine.
//
// Whether a record is a row must not depend on which columns are read. So with [Options.IgnoreErrors] a parser
// converts them all, and otherwise any misfit that it meets is an error.
type parser struct {
	*Reader
	splitter
	// vectors has the last piece, with nil for a column that is not converted.
	vectors []*vector.Vector

	// csv is nil for JSON. records is then the struct of all columns, of which only the wanted have converters.
	csv     *csvSplitter
	json    *jsonSplitter
	records *converter
	// rereads has the converters of the columns after the file's own.
	rereads []*converter
	// charged stands for the memory of records.
	charged *vector.Vector
}

// newParser returns a parser for some positions in [Reader.Fields].
func (r *Reader) newParser(account *memory.Account, wanted []int) *parser {
	o := r.table.options
	p := &parser{Reader: r, vectors: make([]*vector.Vector, len(r.columns)), charged: vector.New(types.Varchar)}
	p.charged.ChargeTo(account)
	if o.IgnoreErrors {
		wanted = nil
		for i := range r.columns {
			wanted = append(wanted, i)
		}
	}
	for _, i := range wanted {
		p.vectors[i] = vector.New(r.columns[i].Type)
		p.vectors[i].ChargeTo(account)
	}
	if r.file.csv != nil {
		p.csv = &csvSplitter{csvLayout: r.file.csv, options: o}
		p.splitter = p.csv
		return p
	}
	p.json = r.file.newJSONSplitter(len(wanted))
	p.splitter = p.json
	p.records = newConverter(&column{parts: r.columns[:r.width()], isGiven: o.Columns != nil}, o)
	for i := range p.records.parts {
		if !slices.ContainsFunc(wanted, func(column int) bool { return r.sourceOf(column) == i }) {
			p.records.parts[i] = nil
		}
	}
	for _, c := range r.columns[r.width():] {
		p.rereads = append(p.rereads, newConverter(c, o))
	}
	return p
}

// parse converts the piece that was split last, and returns how many of its records are rows.
func (p *parser) parse(current piece) (rows int, _ error) {
	var misfits []misfit
	if p.csv != nil {
		misfits = p.parseCSV()
	} else {
		misfits = p.parseJSON()
	}
	if len(misfits) == 0 {
		return current.rows, nil
	}
	if p.table.options.IgnoreErrors {
		return p.leaveOut(misfits, current.rows), nil
	}
	first := slices.MinFunc(misfits, func(a, b misfit) int { return cmp.Compare(a.row, b.row) })
	problem, remedy := first.word()
	return 0, &flaw{current.from + int64(p.start(first.row)), problem, remedy}
}

func (p *parser) parseCSV() (misfits []misfit) {
	for i, out := range p.vectors {
		if out != nil {
			texts, nulls := p.csv.column(p.sourceOf(i))
			misfits = append(misfits, p.columns[i].read(texts, nulls, out)...)
		}
	}
	// A file may have fields without a name after its columns, as long as they are empty.
	for position := p.width(); position < p.csv.width; position++ {
		texts, nulls := p.csv.column(position)
		for row, text := range texts {
			if !nulls[row] && types.TrimSpace(text) != "" {
				misfits = append(misfits, misfit{row, func() (string, string) {
					return "has " + excerpt(text) + " in a column that has no name and was empty in the first rows",
						"sample_size = -1 to let all rows decide"
				}})
			}
		}
	}
	return misfits
}

func (p *parser) parseJSON() (misfits []misfit) {
	records := p.json.records
	if p.table.isRecords {
		misfits = p.records.scatter(records, nil, p.charged)
	} else {
		values := slices.Clone(records)
		for row, record := range records {
			if !jsonscan.Valid(record) {
				misfits, values[row] = append(misfits, recordMisfit(row, record)), ""
			}
		}
		if whole := p.records.parts[0]; whole != nil {
			whole.values = values
		}
	}
	// Converting changes the values, so these take theirs first.
	for i, second := range p.rereads {
		if out := p.vectors[p.width()+i]; out != nil {
			first := p.records.parts[p.rereadFrom[i]]
			second.values = vector.Grow(p.charged, second.values, len(first.values))
			copy(second.values, first.values)
			misfits = append(misfits, second.convert(out)...)
		}
	}
	for i, out := range p.vectors[:p.width()] {
		if out != nil {
			misfits = append(misfits, p.records.parts[i].convert(out)...)
		}
	}
	return misfits
}

// leaveOut drops the misfits from the vectors, and returns how many rows are left.
func (p *parser) leaveOut(misfits []misfit, rows int) int {
	isMisfit := make([]bool, rows)
	for _, m := range misfits {
		isMisfit[m.row] = true
	}
	kept := vector.Where(new([]uint32), isMisfit, false)
	for i, all := range p.vectors {
		p.vectors[i] = vector.New(all.Type())
		p.vectors[i].Gather(all, kept)
	}
	return len(kept)
}

// columnsOf returns the table's columns that a file has, in the file's order.
func (t *Table) columnsOf(f *File) []*column {
	if f.csv == nil {
		return t.columns
	}
	byKey := make(map[string]*column, len(t.columns))
	for _, c := range t.columns {
		byKey[strings.ToLower(c.key)] = c
	}
	columns := make([]*column, len(f.shape.members))
	for i, m := range f.shape.members {
		columns[i] = byKey[strings.ToLower(m.key)]
	}
	return columns
}
