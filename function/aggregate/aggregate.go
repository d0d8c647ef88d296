// Package aggregate defines the aggregates.
package aggregate

import "chevron/function"

// Families lists the functions of this package.
var Families = []function.Family{}
