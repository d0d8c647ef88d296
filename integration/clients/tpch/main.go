// Command tpch makes a small TPC-H lake for the client tests, and prints its path and the 22 queries as JSON.
package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"

	"chevron/integration/dataset"
	"chevron/integration/workload"
)

const scale = 0.1

func main() {
	if err := run(context.Background()); err != nil {
		fmt.Fprintln(os.Stderr, "tpch:", err)
		os.Exit(1)
	}
}

func run(ctx context.Context) (err error) {
	queries, err := workload.TPCH.Queries(ctx, scale)
	if err != nil {
		return err
	}
	data, err := workload.TPCH.Dataset(ctx, scale)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, data.Close()) }()
	lake, err := data.Lake(ctx, dataset.Layout{})
	if err != nil {
		return err
	}
	return json.NewEncoder(os.Stdout).Encode(map[string]any{"lake": lake, "queries": queries})
}
