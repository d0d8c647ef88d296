package engine

import (
	"context"
	_ "embed"
	"strings"
	"time"

	"chevron/internal/civil"
	"chevron/types"
)

// timeZoneNames has those of the IANA database that Go embeds, for which it offers no listing.
//
//go:generate sh -c "unzip -Z1 $GOROOT/lib/time/zoneinfo.zip | LC_ALL=C sort > time_zones.txt"
//go:embed time_zones.txt
var timeZoneNames string

var timeZoneColumns = append(textColumns("name", "abbrev"),
	types.Field{Name: "utc_offset", Type: types.Duration}, types.Field{Name: "is_dst", Type: types.Boolean})

// timeZoneRows describes each zone at the time of the statement.
func timeZoneRows(_ context.Context, v *view) (rows [][]types.Value, _ error) {
	now := v.readClock()
	for _, name := range strings.Fields(timeZoneNames) {
		location, err := civil.LoadLocation(name)
		if err != nil {
			return nil, err
		}
		abbreviation, seconds := now.In(location).Zone()
		offset := types.Interval{Micros: (time.Duration(seconds) * time.Second).Microseconds()}
		rows = append(rows, append(textValues(name, abbreviation),
			types.ValueOf(types.Duration, offset), types.BoolOf(isAhead(now.In(location)))))
	}
	return rows, nil
}

// isAhead reports whether clocks are set forward for the summer. The database also has zones, such as Dublin's,
// whose summer time is the standard and whose winter is the exception, so its own flag alone does not tell.
func isAhead(t time.Time) bool {
	start, end := t.ZoneBounds()
	before := start.Add(-time.Second)
	_, offset := t.Zone()
	_, earlierOffset := before.Zone()
	return offset >= earlierOffset && t.IsDST() || offset > earlierOffset && before.IsDST() && !end.IsZero()
}
