package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"time"

	"google.golang.org/grpc/codes"

	"chevron/integration/calls"
	"chevron/integration/server"
	"chevron/integration/sweep"
)

const (
	limitsSuite = "limits"
	// sweepTimeout is long enough to fill the memory limit.
	sweepTimeout = 500 * time.Millisecond
	maxLate      = 100 * time.Millisecond
)

// runLimits runs the cases of the sweep whose names match -queries. It prints those that break a limit,
// and those that work on in the background.
func runLimits(ctx context.Context, o options, binary server.Binary, _ float64) (err error) {
	lake, err := os.MkdirTemp("", "chevron-limits")
	if err != nil {
		return err
	}
	runner := sweep.Runner{Binary: binary, Lake: lake, Timeout: sweepTimeout}
	defer func() { err = errors.Join(err, runner.Close(), os.RemoveAll(lake)) }()

	generator := calls.New(calls.Options{Seed: 1, Breadth: o.Runs, Huge: true})
	isLeftOut := func(c sweep.Case) bool { return !o.queries.MatchString(c.Name) }
	cases := slices.DeleteFunc(sweep.Cases(generator, generator.Functions()), isLeftOut)
	fmt.Printf("## Limits: %d statements under %d MB and %s\n\n", len(cases), sweep.MemoryLimit/1_000_000, sweepTimeout)
	fmt.Print("| Call | End | Resident, MB | Late, ms | Busy, ms |\n|---|---|--:|--:|--:|\n")
	ends := map[codes.Code]int{}
	broken := 0
	var worst sweep.Outcome
	for _, c := range cases {
		outcome, err := runner.Run(ctx, c.SQL)
		switch {
		case ctx.Err() != nil:
			return ctx.Err()
		case err != nil:
			fmt.Printf("| %s | %.200q | | | |\n", c.Name, err)
			broken++
			continue
		case outcome.Resident > sweep.MaxResident || outcome.LateByClock > maxLate:
			broken++
			fallthrough
		case outcome.Busy > maxLate:
			fmt.Printf("| %s | %s | %d | %d | %d |\n", c.Name, outcome.Code,
				outcome.Resident/1_000_000, outcome.LateByClock.Milliseconds(), outcome.Busy.Milliseconds())
		}
		ends[outcome.Code]++
		worst.Resident = max(worst.Resident, outcome.Resident)
		worst.LateByClock = max(worst.LateByClock, outcome.LateByClock)
		worst.Busy = max(worst.Busy, outcome.Busy)
	}
	fmt.Printf("\nThe statements ended in %v. At worst, %d MB were resident, an error came %d ms late, "+
		"and work went on for %d ms.\n",
		ends, worst.Resident/1_000_000, worst.LateByClock.Milliseconds(), worst.Busy.Milliseconds())
	if broken > 0 {
		return fmt.Errorf("%d of %d statements broke a limit", broken, len(cases))
	}
	return nil
}
