package integration

import (
	"testing"

	"chevron/integration/dataset"
	"chevron/integration/server"
	"chevron/integration/workload"
)

func TestTPCH(t *testing.T) {
	variants, err := workload.TPCHVariants.Queries(t.Context(), 0.1)
	must(t, err)
	checkSuite(t, workload.TPCH, 0.1, variants,
		dataset.Layout{}, dataset.Layout{Writer: dataset.Arrow}, dataset.Layout{Analyzed: true})
}

func TestTPCDS(t *testing.T) {
	checkSuite(t, workload.TPCDS, 0.1, nil, dataset.Layout{}, dataset.Layout{Analyzed: true})
}

func TestEveryday(t *testing.T) {
	checkSuite(t, workload.Everyday, 0.02, nil,
		dataset.Layout{}, dataset.Layout{Writer: dataset.Arrow, Zstd: true, Shuffled: true})
}

func TestWeblog(t *testing.T) {
	checkSuite(t, workload.Weblog, 0.02, nil, dataset.Layout{Writer: dataset.Arrow})
}

func TestGroupBy(t *testing.T) { checkSuite(t, workload.GroupBy, 0.02, nil, dataset.Layout{}) }

func TestVectors(t *testing.T) {
	checkSuite(t, workload.Vectors, 0.005, nil, dataset.Layout{}, dataset.Layout{Writer: dataset.Arrow})
}

func TestCliffs(t *testing.T) {
	checkSuite(t, workload.Cliffs, 0.05, nil, dataset.Layout{}, dataset.Layout{Analyzed: true})
}

func TestOperators(t *testing.T) { checkSuite(t, workload.Operators, 0.02, nil, dataset.Layout{}) }

func TestSkewed(t *testing.T) {
	checkSuite(t, workload.Skewed, 0.1, nil, dataset.Layout{}, dataset.Layout{Analyzed: true})
}

// checkSuite has a subtest for each layout and query: -run TestTPCH/arrow/q17.
func checkSuite(t *testing.T, suite workload.Suite, scale float64, more []workload.Query, layouts ...dataset.Layout) {
	t.Parallel()
	queries, err := suite.Queries(t.Context(), scale)
	must(t, err)
	queries = append(queries, more...)
	data, err := suite.Dataset(t.Context(), scale)
	must(t, err)
	t.Cleanup(func() { must(t, data.Close()) })

	for _, layout := range layouts {
		t.Run(layout.String(), func(t *testing.T) {
			lake, err := data.Lake(t.Context(), layout)
			must(t, err)
			chevron := serve(t, lake)
			sweep := []server.Settings{{}}
			if layout == layouts[0] {
				sweep = append(sweep, server.Settings{SpillPast: 300_000})
			}
			if layout.Analyzed {
				sweep = append(sweep, server.Settings{FalseEstimates: true, TinyThresholds: true})
				must(t, chevron.Binary.Analyze(t.Context(), lake))
			}
			for _, query := range queries {
				t.Run(query.Name, func(t *testing.T) {
					for _, settings := range sweep {
						got, err := chevron.Query(t.Context(), settings, query.SQL)
						must(t, err)
						if err := data.Verify(t.Context(), query.SQL, got); err != nil {
							t.Fatalf("with %s: %v", settings, err)
						}
					}
				})
			}
		})
	}
}
