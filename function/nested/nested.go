// Package nested defines the functions of lists, structs and maps.
package nested

import "chevron/function"

// Families lists the functions of this package.
var Families = []function.Family{}
