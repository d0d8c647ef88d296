package explain

import "fmt"

// ViewUse says whether a plan reads the stored rows of a materialized view, or why not.
type ViewUse struct {
	Name string `json:"name"`
	Used bool   `json:"used"`
	// IsBehind says that the plan also reads what has changed since the view was refreshed.
	IsBehind bool   `json:"behind,omitempty"`
	Reason   string `json:"reason,omitempty"`
}

// maxListedViews keeps a table with hundreds of views from burying the plan. The nearest misses come first.
const maxListedViews = 10

func (r *Report) viewLines() (lines []string) {
	for i, use := range r.Views {
		var line string
		switch {
		case use.IsBehind:
			line = fmt.Sprintf("Used the materialized view %s, with what has changed since its refresh.", use.Name)
		case use.Used:
			line = fmt.Sprintf("Used the materialized view %s.", use.Name)
		case i >= maxListedViews:
			return append(lines, fmt.Sprintf("Did not use %d more, which FORMAT json lists.", len(r.Views)-i))
		default:
			line = fmt.Sprintf("Did not use the materialized view %s: %s.", use.Name, use.Reason)
		}
		lines = append(lines, oneLine.Replace(line))
	}
	return lines
}
