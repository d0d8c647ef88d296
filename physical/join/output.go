package join

import (
	"chevron/internal/memory"
	"chevron/physical/exec"
	"chevron/types"
	"chevron/vector"
)

// output puts together one worker's result batches.
type output struct {
	*Join
	built *table
	sink  exec.Sink
	// own has a vector for each column of batch, which may show the probe batch's in its place.
	own    []*vector.Vector
	batch  vector.Batch
	subset vector.Subset
}

func (j *Join) emitsMark() bool { return j.Probe.Keep == KeepMarked || j.Build.Keep == KeepMarked }

func newOutput(j *Join, built *table, account *memory.Account, sink exec.Sink) *output {
	columns := append(j.Probe.types(j.Probe.Output), j.Build.types(j.Build.Output)...)
	if j.emitsMark() {
		columns = append(columns, types.Boolean)
	}
	o := &output{Join: j, built: built, sink: sink, own: vector.NewBatch(columns).ChargeTo(account).Columns}
	o.batch.Columns = append(o.batch.Columns, o.own...)
	return o
}

// setProbe shows the given rows of a probe batch, which may repeat.
func (o *output) setProbe(probe *vector.Batch, rows []uint32) {
	for i, column := range o.Probe.Output {
		o.own[i].Gather(probe.Columns[column], rows)
		o.batch.Columns[i] = o.own[i]
	}
}

// setProbeSubset is [output.setProbe] for rising rows.
func (o *output) setProbeSubset(probe *vector.Batch, rows []uint32) {
	if len(rows) == probe.Rows {
		for i, column := range o.Probe.Output {
			o.batch.Columns[i] = probe.Columns[column]
		}
		return
	}
	o.subset.Set(rows, probe.Rows)
	for i, column := range o.Probe.Output {
		o.subset.Gather(o.own[i], probe.Columns[column])
		o.batch.Columns[i] = o.own[i]
	}
}

func (o *output) setBuild(w *exec.Worker, p *pairs) {
	vectors := o.own[len(o.Probe.Output):]
	if packed := o.built.packer.For(w, p.buildRows); packed != nil {
		packed.Gather(vectors, p.buildRows)
		return
	}
	for i, column := range o.Build.Output {
		o.built.gatherPaired(vectors[i], column, p)
	}
}

func (o *output) padProbe(rows int) { o.pad(0, len(o.Probe.Output), rows) }

func (o *output) padBuild(rows int) { o.pad(len(o.Probe.Output), len(o.Build.Output), rows) }

// pad makes some columns NULL, as they are for a row that has no partner.
func (o *output) pad(first, columns, rows int) {
	for i := first; i < first+columns && rows > 0; i++ {
		o.own[i].SetConstant(types.NullOf(o.own[i].Type()), rows)
		o.batch.Columns[i] = o.own[i]
	}
}

func (o *output) emit(w *exec.Worker, rows int, matched []bool) error {
	if rows == 0 {
		return nil
	}
	o.batch.Rows = rows
	if o.emitsMark() {
		vector.Wrap(o.own[len(o.own)-1], matched, nil)
	}
	return o.sink(w, &o.batch)
}
