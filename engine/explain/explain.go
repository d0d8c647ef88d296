// Package explain writes a plan with its estimates, and what it did when it ran, as text, JSON or a web page.
package explain

import (
	"encoding/json"
	"math"
	"strings"
	"time"

	"chevron/catalog"
	"chevron/internal/slice"
	"chevron/physical/exec"
)

// Report is what is known about one query.
type Report struct {
	// SQL is the statement, or empty for a Substrait plan.
	SQL  string
	Root *exec.Profile
	// Analyzed says that the query has run, so that the profile has actual rows and times.
	Analyzed            bool
	Planning, Execution time.Duration
	// Model, if set, is how the query ran, in place of on the server's own workers.
	Model *exec.Model
	// Revisions has each change of plan during the run, once [Report.FollowRevisions] has been called.
	Revisions []*exec.Revised
	// Bound, if rules were traced, is the plan before any, and Steps has the rules that changed it.
	Bound string
	Steps []Step
	// Views has the materialized views that were considered.
	Views []ViewUse
}

// Step is the effect of a rule.
type Step struct {
	Rule string
	Time time.Duration
	// Plan is the plan after it, a node to a line.
	Plan string
}

// planLine is a line of a step's plan. New says that the plan before had no such node.
type planLine struct {
	Text string
	New  bool
}

func (r *Report) linesOf(step int) (lines []planLine) {
	before := r.Bound
	if step > 0 {
		before = r.Steps[step-1].Plan
	}
	known := map[string]bool{}
	for line := range strings.Lines(before) {
		known[strings.TrimSpace(line)] = true
	}
	for line := range strings.Lines(r.Steps[step].Plan) {
		lines = append(lines, planLine{strings.TrimSuffix(line, "\n"), !known[strings.TrimSpace(line)]})
	}
	return lines
}

func estimateOf(p *exec.Profile) int64 { return wholeRows(p.Estimate()) }

// wholeRows returns a whole number that JSON can hold, whatever the estimator made of a huge join.
func wholeRows(estimate float64) int64 {
	if math.IsNaN(estimate) {
		return 0
	}
	return int64(min(math.Round(estimate), 1e18))
}

func milliseconds(d time.Duration) float64 { return float64(d.Microseconds()) / 1000 }

type jsonNode struct {
	Kind        string `json:"kind"`
	Description string `json:"description"`
	Table       string `json:"table,omitempty"`
	Estimated   int64  `json:"estimated_rows"`
	// These are absent unless the query ran.
	Actual   *int64   `json:"actual_rows,omitempty"`
	RowsRead *int64   `json:"rows_read,omitempty"`
	Time     *float64 `json:"time_ms,omitempty"`
	Spilled  int64    `json:"spilled_bytes,omitempty"`
	*jsonFiles
	// These belong to the root.
	Planning  *float64       `json:"planning_ms,omitempty"`
	Execution *float64       `json:"execution_ms,omitempty"`
	Model     *jsonModel     `json:"model,omitempty"`
	Replans   []jsonRevision `json:"replans,omitempty"`
	Bound     string         `json:"bound_plan,omitempty"`
	Rules     []jsonStep     `json:"rules,omitempty"`
	Views     []ViewUse      `json:"materialized_views,omitempty"`

	Children []jsonNode `json:"children"`
}

// jsonFiles belongs to a scan of files that ran.
type jsonFiles struct {
	FilesRead       int64 `json:"files_read"`
	FilesPruned     int64 `json:"files_pruned"`
	RowGroupsRead   int64 `json:"row_groups_read"`
	RowGroupsPruned int64 `json:"row_groups_pruned"`
	// CacheShare is absent if no column was fetched.
	CacheShare *float64 `json:"cache_share,omitempty"`
}

func jsonFilesOf(c catalog.ScanCounts) *jsonFiles {
	if c == (catalog.ScanCounts{}) {
		return nil
	}
	return &jsonFiles{c.FilesRead, c.FilesPruned, c.RowGroupsRead, c.RowGroupsPruned, cacheShare(c)}
}

// cacheShare returns the share of a scan's values that it did not have to decode, or nil if it took none.
func cacheShare(c catalog.ScanCounts) *float64 {
	if c.CachedValues+c.DecodedValues == 0 {
		return nil
	}
	return new(float64(c.CachedValues) / float64(c.CachedValues+c.DecodedValues))
}

type jsonStep struct {
	Rule string  `json:"rule"`
	Time float64 `json:"time_ms"`
	Plan string  `json:"plan"`
}

// JSON returns the root node, with its children within it.
func (r *Report) JSON() (string, error) {
	root := r.jsonNode(r.Root)
	root.Planning = new(milliseconds(r.Planning))
	root.Bound = r.Bound
	root.Views = r.Views
	if r.Analyzed {
		root.Execution = new(milliseconds(r.Execution))
		root.Model = jsonModelOf(r.Model)
		root.Replans = slice.Map(r.Revisions, jsonRevisionOf)
	}
	for _, step := range r.Steps {
		root.Rules = append(root.Rules, jsonStep{step.Rule, milliseconds(step.Time), step.Plan})
	}
	var text strings.Builder
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", "  ")
	err := encoder.Encode(root)
	return text.String(), err
}

func (r *Report) jsonNode(p *exec.Profile) jsonNode {
	node := jsonNode{
		Kind:        p.Kind,
		Description: p.Describe(),
		Table:       p.Table,
		Estimated:   estimateOf(p),
		Children:    []jsonNode{},
	}
	if r.Analyzed {
		node.Actual = new(p.Rows.Load())
		node.Time = new(milliseconds(time.Duration(p.Nanos.Load())))
		node.Spilled = p.Spilled.Load()
		if p.Kind == "scan" {
			node.RowsRead = new(p.RowsRead.Load())
			node.jsonFiles = jsonFilesOf(p.Scanned)
		}
	}
	for _, child := range p.Children {
		node.Children = append(node.Children, r.jsonNode(child))
	}
	return node
}
