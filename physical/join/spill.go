package join

import (
	"chevron/internal/memory"
	"chevron/physical/exec"
	"chevron/vector"
)

// joinSpilled deals both sides to disk by the hash of their keys, and joins each pair of partitions in turn.
func (j *Join) joinSpilled(q *exec.Query, space *exec.Workspace, build exec.Rows, out exec.Sink) error {
	piece, count := space.PieceBytes(), 1
	if len(j.Build.Keys) > 0 {
		count = exec.PartitionsFor(footprint.Of(build), piece)
	}
	deal := func(side *Side, input exec.Operator) ([]exec.Rows, error) {
		return exec.Partition(space, input, side.Columns, count, func() exec.Homes { return exec.HashHomes(side.Keys, count, 0) }, piece)
	}
	builds, err := deal(&j.Build, build)
	if err != nil {
		return err
	}
	// The probe side may well need the memory.
	space.Settle()
	probes, err := deal(&j.Probe, j.Probe.Input)
	for i := 0; i < count && err == nil; i++ {
		err = j.joinPartition(q, builds[i], probes[i], out)
	}
	return err
}

// joinPartition reads the probe rows once for each part of the build rows that
// fits. There are several only if one key, or a join with no keys, has too many rows.
func (j *Join) joinPartition(q *exec.Query, build, probe exec.Rows, out exec.Sink) (err error) {
	space := q.Workspace(name)
	defer space.Close()
	if j.Band != nil {
		// Dealing lost the order. The footprint keeps the rows on disk, where a part can be taken from.
		if build, err = exec.Collect(space, j.inOrder(build), j.Build.Columns, exec.Footprint{PerRow: 1 << 40}); err != nil {
			return err
		}
	}
	parts := build.Split(footprint, space.PieceBytes())
	var matched []bool
	if len(parts) > 1 {
		if matched, err = memory.AllocZeroed[bool](space.Account, probe.Len()); err != nil {
			return err
		}
	}
	for i := 0; i < len(parts) && err == nil; i++ {
		account := space.Open(name)
		err = j.joinInMemory(q, parts[i], account, out, func(_ *table, probers *exec.Local[prober]) error {
			return probe.Numbered(q, func(w *exec.Worker, batch *vector.Batch, first int) error {
				if matched == nil {
					return probers.Of(w).probe(w, batch)
				}
				return probers.Of(w).probeAgain(w, batch, matched[first:first+batch.Rows], i == len(parts)-1)
			})
		})
		account.Close()
	}
	return err
}
