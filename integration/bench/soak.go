package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"chevron/integration/server"
	"chevron/integration/soak"
	"chevron/integration/workload"
)

func runSoak(ctx context.Context, o options, binary server.Binary, scale float64) error {
	if o.suite != workload.TPCH {
		return errors.New("-soak runs the suite tpch only")
	}
	options := soak.Options{Scale: scale, Clients: cmp.Or(o.Clients, 64), Duration: o.soak, MemoryLimit: cmp.Or(o.MemoryLimit, "2GB")}
	progress("soaking with %d clients for %s", options.Clients, o.soak)
	r, err := soak.Run(ctx, binary, options, peakMemory)
	if err != nil {
		return err
	}
	fmt.Printf("## Soak: TPC-H at scale %g, %d clients, %s, %s\n\n| | |\n|---|--:|\n", scale, options.Clients, options.MemoryLimit, o.soak)
	fmt.Printf("| Right answers | %d |\n| Canceled | %d |\n| Connections dropped | %d |\n", r.Answered, r.Canceled, r.Dropped)
	fmt.Printf("| Answers a second, one client | %.1f |\n| Answers a second, all clients | %.1f |\n", r.AloneRate, r.CrowdRate)
	fmt.Printf("| Key lookup beside a saturating query, median and 99th percentile, ms | %.1f, %.1f |\n", r.Beside.Median.Seconds()*1000, r.Beside.P99.Seconds()*1000)
	fmt.Printf("| Key lookup among all clients, the same | %.1f, %.1f |\n", r.Among.Median.Seconds()*1000, r.Among.P99.Seconds()*1000)
	fmt.Printf("| Peak resident memory, MB | %d |\n| Held before | %+v |\n| Held after | %+v |\n", r.PeakMemory/1e6, r.Before, r.After)
	return nil
}
