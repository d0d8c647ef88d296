package explain

import (
	_ "embed"
	"fmt"
	"html/template"
	"math"
	"strings"
	"sync"
	"time"

	"github.com/dustin/go-humanize"

	"chevron/physical/exec"
)

// widestEdge is the width, in pixels, of the edge that carries the most rows.
const widestEdge = 26

// An estimate is marked if it is off by more than these factors.
const (
	poorFactor = 2
	badFactor  = 10
)

//go:embed plan.html
var pageSource string

var pageTemplate = sync.OnceValue(func() *template.Template {
	return template.Must(template.New("plan").Parse(pageSource))
})

// page is a plan on a grid. Its odd rows have the boxes, and are as high as their texts need. Its even rows are gaps.
type page struct {
	SQL, Summary, Bound string
	Analyzed            bool
	Boxes               []box
	Edges               []edge
	Steps               []pageStep

	mostRows  int64
	totalTime int64
	// offsets has how many columns each node is to the right of its parent.
	offsets map[*exec.Profile]int
}

// cell is a place on the grid, counted from 1.
type cell struct{ Row, Column int }

type box struct {
	cell
	Title, Description, Estimate, Actual, Time string
	Notes                                      []string
	// Miss says how far off the estimate is, if that is marked, and Grade is the class of the mark.
	Miss, Grade string
	TimeShare   float64
}

// edge runs from the cell of a parent down to a child, which is within so many Columns of it, its own included.
type edge struct {
	cell
	Columns int
	Rows    string
	Width   float64
}

type pageStep struct {
	Rule, Time string
	Lines      []planLine
}

// HTML returns a page that draws the plan. It runs no script and loads nothing.
func (r *Report) HTML() (string, error) {
	p := &page{
		SQL: r.SQL, Summary: r.timings(), Bound: r.Bound, Analyzed: r.Analyzed, offsets: map[*exec.Profile]int{},
	}
	p.measure(r.Root)
	p.place(r.Root, cell{1, 1})
	for i, step := range r.Steps {
		p.Steps = append(p.Steps, pageStep{step.Rule, showTime(step.Time), r.linesOf(i)})
	}
	var text strings.Builder
	err := pageTemplate().Execute(&text, p)
	return text.String(), err
}

func (p *page) rowsOf(node *exec.Profile) int64 {
	if p.Analyzed {
		return node.Rows.Load()
	}
	return estimateOf(node)
}

// measure returns how many columns a subtree takes at each of its levels.
// Each child goes as far left as those before it allow, so the first is right below its parent.
func (p *page) measure(node *exec.Profile) (columns []int) {
	p.mostRows = max(p.mostRows, p.rowsOf(node))
	p.totalTime = p.totalTime + node.Nanos.Load()
	offset := 0
	var below []int
	for _, child := range node.Children {
		added := p.measure(child)
		for _, taken := range below[:min(len(below), len(added))] {
			offset = max(offset, taken)
		}
		for level, width := range added {
			if level == len(below) {
				below = append(below, 0)
			}
			below[level] = offset + width
		}
		p.offsets[child] = offset
	}
	return append([]int{offset + 1}, below...) // the edge to the last child runs at the parent's level
}

func (p *page) place(node *exec.Profile, at cell) {
	p.Boxes = append(p.Boxes, p.boxOf(node, at))
	for _, child := range node.Children {
		p.place(child, cell{at.Row + 2, at.Column + p.offsets[child]})
		// The square root keeps both a thousand rows and a million visible.
		share := math.Sqrt(float64(p.rowsOf(child)) / float64(max(p.mostRows, 1)))
		width := math.Round(10+10*(widestEdge-1)*share) / 10 // from 1 to widestEdge, to one decimal
		p.Edges = append(p.Edges, edge{at, p.offsets[child] + 1, humanize.Comma(p.rowsOf(child)), width})
	}
}

func (p *page) boxOf(node *exec.Profile, at cell) box {
	b := box{
		cell:        at,
		Title:       strings.TrimSpace(node.Kind + " " + node.Table),
		Description: node.Describe(),
		Notes:       notesOf(node),
		Estimate:    humanize.Comma(estimateOf(node)),
		Actual:      humanize.Comma(node.Rows.Load()),
		Time:        showTime(time.Duration(node.Nanos.Load())),
		TimeShare:   math.Round(100 * float64(node.Nanos.Load()) / float64(max(p.totalTime, 1))),
	}
	factor, direction := float64(max(estimateOf(node), 1))/float64(max(node.Rows.Load(), 1)), "high"
	if factor < 1 {
		factor = 1 / factor
		direction = "low"
	}
	if p.Analyzed && factor > poorFactor {
		b.Miss = fmt.Sprintf("%s× %s", humanize.CommafWithDigits(factor, 1), direction)
		b.Grade = "poor"
		if factor > badFactor {
			b.Miss = fmt.Sprintf("%s× %s", humanize.Comma(int64(factor)), direction)
			b.Grade = "bad"
		}
	}
	return b
}
