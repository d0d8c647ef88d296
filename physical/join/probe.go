package join

import (
	"slices"

	"chevron/fault"
	"chevron/internal/memory"
	"chevron/physical/exec"
	"chevron/vector"
)

// prober is one worker's side of a join. The package comment lists its steps.
type prober struct {
	*Join
	batchSize int
	built     *table

	lookup   lookup
	strategy strategy
	test     pairTest
	marks    marks
	output   *output

	batch      probeBatch
	candidates pairs
	// unmatched is the flags of a batch that has met no other part of the build side. kept has positions in a batch.
	unmatched []bool
	kept      []uint32
}

func (j *Join) newProbers(q *exec.Query, built *table, out exec.Sink) *exec.Local[prober] {
	return exec.NewChargedLocal(q, built.account, func(own *memory.Account) *prober {
		p := &prober{
			Join: j, batchSize: q.BatchSize, built: built,
			lookup: lookup{built: built, keyColumns: j.Probe.Keys, coder: coder{coding: built.coding}},
			test:   pairTest{Join: j, built: built},
			marks:  marks{account: own},
			output: newOutput(j, built, own, out),
		}
		p.lookup.dictionary.account = own
		p.strategy = j.newStrategy(built, &p.marks, q.Thresholds)
		if j.Gate != nil {
			p.lookup.gate = j.Gate.NewPredicate(q.Context, own)
		}
		if r := j.Residual; r != nil {
			p.test.residual = r.Filter.NewPredicate(q.Context, own)
			p.test.arguments = vector.NewBatch(slices.Concat(j.Probe.types(r.Probe), j.Build.types(r.Build)))
			p.test.arguments.ChargeTo(own)
		}
		return p
	})
}

// probe joins a batch with the whole build side.
func (p *prober) probe(w *exec.Worker, batch *vector.Batch) error {
	clear(vector.Sized(&p.unmatched, batch.Rows))
	return p.probePart(w, batch, p.unmatched, true)
}

// probePart joins a batch with one part of the build side. matched says which
// of its rows have matched earlier parts, and is updated. isLast says that no part follows.
func (p *prober) probePart(w *exec.Worker, batch *vector.Batch, matched []bool, isLast bool) error {
	b := &p.batch
	b.Batch, b.matched = batch, matched
	if err := p.lookup.find(b); err != nil {
		return err
	}
	if p.FirstOnly {
		for row, done := range matched {
			b.heads[row] *= uint32(vector.Bit(!done))
		}
	}
	if p.test.passesAll(b) && !p.Pairs && p.Build.Keep == KeepNone {
		for row, head := range b.heads {
			// matched[row] = matched[row] || head != 0
			matched[row] = head|uint32(vector.Bit(matched[row])) != 0
		}
	} else if err := p.matchPairs(w, b); err != nil {
		return err
	}
	if p.Probe.Keep == KeepNone || !isLast {
		return nil
	}
	rows := p.Probe.Keep.pick(&p.kept, matched)
	p.output.setProbeSubset(batch, rows)
	p.output.padBuild(len(rows))
	return p.output.emit(w, len(rows), matched)
}

// matchPairs tries the candidates of a batch, a batch of them at a time.
func (p *prober) matchPairs(w *exec.Worker, b *probeBatch) (err error) {
	if p.Build.Keep != KeepNone {
		if err := p.marks.prepare(p.built.Rows); err != nil {
			return err
		}
	}
	p.strategy.start(b)
	for more := true; more || p.strategy.nextLayer(); {
		more, err = p.strategy.next(&p.candidates, max(p.batchSize, b.Rows))
		if err != nil {
			return err
		}
		if err := p.test.apply(b, &p.candidates); err != nil {
			return err
		}
		if err := p.record(b, &p.candidates); err != nil {
			return err
		}
		if err := p.emitPairs(w, b, &p.candidates); err != nil {
			return err
		}
	}
	return nil
}

// record notes which rows of either side have matched.
func (p *prober) record(b *probeBatch, matches *pairs) error {
	if p.Build.Keep != KeepNone {
		p.marks.add(matches.buildRows)
	}
	if p.Probe.Keep == KeepNone && !p.FirstOnly {
		return nil
	}
	for _, row := range matches.probeRows {
		if p.Single && b.matched[row] {
			return fault.New(fault.Data,
				"a subquery used as a value returned more than one row; add LIMIT 1 or an aggregate")
		}
		b.matched[row] = true
	}
	return nil
}

func (p *prober) emitPairs(w *exec.Worker, b *probeBatch, matches *pairs) error {
	if !p.Pairs || matches.len() == 0 {
		return w.Check()
	}
	if p.built.hasRisingProbeRows(matches) {
		p.output.setProbeSubset(b.Batch, matches.probeRows)
	} else {
		p.output.setProbe(b.Batch, matches.probeRows)
	}
	p.output.setBuild(w, matches)
	return p.output.emit(w, matches.len(), nil)
}
