package main

import (
	"context"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"chevron/catalog"
	"chevron/cmd/chevron/shell"
)

const (
	shownValues      = 5
	shownValueLength = 28
	barLength        = 20
)

func newStatsCommand() *cobra.Command {
	return onTables(&cobra.Command{
		Use:   "stats DIR|URL [TABLE...]",
		Short: "Show what the planner knows of the named tables, or of all",
	}, showStatistics)
}

// statistic is a row of table_statistics, which is about one column or about several together.
type statistic struct {
	Columns         []string  `json:"column_names"`
	Type            string    `json:"data_type"`
	Analyzed        bool      `json:"analyzed"`
	Declared        bool      `json:"declared"`
	LikelyKey       bool      `json:"likely_key"`
	TableRows       int64     `json:"table_rows"`
	SampledRows     int64     `json:"sampled_rows"`
	Distinct        int64     `json:"distinct_count"`
	NullFraction    float64   `json:"null_fraction"`
	Min             string    `json:"min"`
	Max             string    `json:"max"`
	Common          []string  `json:"common_values"`
	CommonFractions []float64 `json:"common_fractions"`
	Bounds          []string  `json:"histogram_bounds"`
	RangeFractions  []float64 `json:"range_fractions"`
}

func showStatistics(ctx context.Context, c *tableCommand) error {
	return c.forEachServed(ctx, func(server *shell.Shell, name catalog.Name, quoted string) error {
		statistics, err := shell.Select[statistic](ctx, server, "FROM table_statistics("+quoted+")")
		if err != nil || len(statistics) == 0 {
			return err
		}
		_, err = fmt.Fprintln(c.OutOrStdout(), drawReport(name, statistics))
		return err
	})
}

func drawReport(name catalog.Name, statistics []statistic) string {
	source := "not analyzed since it last changed; these figures come from a sample"
	if statistics[0].Analyzed {
		source = "analyzed"
	}
	lines := []string{
		fmt.Sprintf("%s: %s, %s", shell.Printable(name.String()), shell.CountOfRows(statistics[0].TableRows), source),
	}
	var groups []string
	for _, s := range statistics {
		if s.Type != "" {
			lines = append(append(lines, ""), drawColumn(s)...)
			continue
		}
		line := fmt.Sprintf("(%s)  %s", shell.Printable(strings.Join(s.Columns, ", ")), distinctValues(s))
		if s.Declared {
			line += ", declared"
		}
		groups = append(groups, line)
	}
	if groups != nil {
		lines = append(append(lines, ""), groups...)
	}
	return strings.Join(lines, "\n") + "\n"
}

func drawColumn(c statistic) []string {
	lines := []string{shell.Printable(c.Columns[0] + "  " + c.Type)}
	if c.SampledRows > 0 {
		lines[0] += "  " + distinctValues(c)
	}
	if c.NullFraction > 0 {
		lines[0] += fmt.Sprintf(", %.3g%% NULL", 100*c.NullFraction)
	}
	switch {
	case len(c.RangeFractions) > shownValues:
		lines = append(lines,
			fmt.Sprintf("  %s %s %s", shortened(c.Min), sparkline(c.RangeFractions), shortened(c.Max)))
	case len(c.Bounds) > 0 && c.Distinct > shownValues:
		least, median, greatest := c.Bounds[0], c.Bounds[len(c.Bounds)/2], c.Bounds[len(c.Bounds)-1]
		lines = append(lines, fmt.Sprintf("  %s … %s … %s", shortened(least), shortened(median), shortened(greatest)))
	}
	// Where there are many values and all are about as common, none is worth showing.
	noValueStandsOut := len(c.Common) == 0 || c.LikelyKey ||
		c.CommonFractions[0]*float64(c.Distinct) < 2 && len(c.RangeFractions) > 0
	if c.Distinct > shownValues && noValueStandsOut {
		return lines
	}
	for i, share := range c.CommonFractions[:min(len(c.Common), shownValues)] {
		bar := strings.Repeat("█", int(math.Ceil(barLength*share)))
		lines = append(lines, fmt.Sprintf("  %5.1f%% %-*s %s", 100*share, barLength, bar, shortened(c.Common[i])))
	}
	return lines
}

func distinctValues(s statistic) string {
	text := humanize.Comma(s.Distinct) + " distinct"
	if s.LikelyKey {
		text += ", likely a key"
	}
	return text
}

func sparkline(shares []float64) string {
	levels, most := []rune(" ▁▂▃▄▅▆▇█"), max(slices.Max(shares), math.SmallestNonzeroFloat64)
	line := make([]rune, len(shares))
	for i, share := range shares {
		line[i] = levels[int(math.Ceil(share/most*float64(len(levels)-1)))]
	}
	return string(line)
}

func shortened(value string) string {
	text := []rune(shell.Printable(value))
	if len(text) > shownValueLength {
		return string(text[:shownValueLength-1]) + "…"
	}
	return string(text)
}
