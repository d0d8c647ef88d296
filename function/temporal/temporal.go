// Package temporal defines the functions of dates, times and intervals.
package temporal

import "chevron/function"

// Families lists the functions of this package.
var Families = []function.Family{}
