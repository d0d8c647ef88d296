// Package numeric defines arithmetic and the functions of numbers.
package numeric

import "chevron/function"

// Families lists the functions of this package.
var Families = []function.Family{}
