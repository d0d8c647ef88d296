// Package temporal defines the functions of dates, times and intervals.
package temporal

import "chevron/function"

// Families lists the functions of this package.
var Families = []function.Family{}

// Operators holds the arithmetic of dates, times and intervals, by operator.
var Operators = map[string][]function.Overload{}
