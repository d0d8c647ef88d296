package explain

import (
	"fmt"
	"slices"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/dustin/go-humanize/english"

	"chevron/physical/exec"
)

// Text returns a line for each operator. Rows flow upwards. A join's probe side goes
// straight on below it, and its build side branches off:
//
//	Estimate  Actual    Time  Operator
//	     400     377  0.1 ms  inner join on s_nationkey = n_nationkey
//	       1       1  0.0 ms  │└scan nation [n_nationkey] where n_name = 'JAPAN'
//	  10,000  10,000  0.2 ms  scan supplier [s_suppkey, s_nationkey]
func (r *Report) Text() (string, error) {
	var text strings.Builder
	if r.Bound != "" {
		fmt.Fprintf(&text, "As written\n%s\n", indent(r.Bound))
	}
	for i, step := range r.Steps {
		fmt.Fprintf(&text, "After %s (%s)\n", step.Rule, showTime(step.Time))
		for _, line := range r.linesOf(i) {
			fmt.Fprintln(&text, map[bool]string{true: "*", false: " "}[line.New], line.Text)
		}
		text.WriteString("\n")
	}
	rows := []string{"Estimate\t  Operator\n"}
	if r.Analyzed {
		rows[0] = "Estimate\t  Actual\t  Time\t  Operator\n"
	}
	table := tabwriter.NewWriter(&text, 0, 0, 0, ' ', tabwriter.AlignRight)
	if _, err := table.Write([]byte(strings.Join(r.appendRows(rows, r.Root, "", ""), ""))); err != nil {
		return "", err
	}
	if err := table.Flush(); err != nil {
		return "", err
	}
	if r.Analyzed {
		fmt.Fprintf(&text, "\n%s\n", r.timings())
		for _, revision := range r.Revisions {
			fmt.Fprintln(&text, describeRevision(revision))
		}
		writeModel(&text, r.Model)
	}
	if lines := r.viewLines(); lines != nil {
		fmt.Fprintf(&text, "\n%s\n", strings.Join(lines, "\n"))
	}
	return text.String(), nil
}

func (r *Report) timings() string {
	if !r.Analyzed {
		return fmt.Sprintf("Planned in %s and not run.", showTime(r.Planning))
	}
	return fmt.Sprintf("Planned in %s and run in %s. An operator's time is its own, summed over all workers.",
		showTime(r.Planning), showTime(r.Execution))
}

// oneLine keeps a literal in a plan from breaking the table.
var oneLine = strings.NewReplacer("\n", `\n`, "\r", `\r`, "\t", `\t`, "\v", `\v`, "\f", `\f`)

// appendRows adds a node's line, which starts with prefix, and those below it, which start with trunk.
func (r *Report) appendRows(rows []string, p *exec.Profile, prefix, trunk string) []string {
	figures := humanize.Comma(estimateOf(p))
	if r.Analyzed {
		figures += fmt.Sprintf("\t  %s\t  %s", humanize.Comma(p.Rows.Load()), showTime(time.Duration(p.Nanos.Load())))
	}
	description := oneLine.Replace(p.Describe())
	if notes := notesOf(p); notes != nil {
		description += " (" + strings.Join(notes, "; ") + ")"
	}
	rows = append(rows, figures+"\t  "+prefix+description+"\n")
	for i, child := range slices.Backward(p.Children) {
		if i > 0 {
			rows = r.appendRows(rows, child, trunk+"│└", trunk+"│ ")
		} else {
			rows = r.appendRows(rows, child, trunk, trunk)
		}
	}
	return rows
}

// notesOf says what else a node did.
func notesOf(p *exec.Profile) (notes []string) {
	if spilled := p.Spilled.Load(); spilled > 0 {
		notes = append(notes, "spilled "+humanize.Bytes(uint64(spilled)))
	}
	if read := p.RowsRead.Load(); read > p.Rows.Load() {
		notes = append(notes, "read "+countOf(read, "row"))
	}
	addUnits := func(unit string, read, pruned int64) {
		switch {
		case pruned > 0:
			notes = append(notes, fmt.Sprintf("%s read, %s pruned", countOf(read, unit), humanize.Comma(pruned)))
		case read > 0:
			notes = append(notes, countOf(read, unit)+" read")
		}
	}
	addUnits("file", p.Scanned.FilesRead, p.Scanned.FilesPruned)
	addUnits("row group", p.Scanned.RowGroupsRead, p.Scanned.RowGroupsPruned)
	if share := cacheShare(p.Scanned); share != nil {
		// Rounding down keeps 100% for a scan that decoded nothing.
		notes = append(notes, fmt.Sprintf("%d%% cached", int(100**share)))
	}
	return notes
}

func countOf(count int64, unit string) string {
	return humanize.Comma(count) + " " + english.PluralWord(int(count), unit, "")
}

func showTime(d time.Duration) string { return fmt.Sprintf("%.1f ms", milliseconds(d)) }

func indent(text string) string {
	return "  " + strings.ReplaceAll(strings.TrimSuffix(text, "\n"), "\n", "\n  ") + "\n"
}
