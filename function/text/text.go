// Package text defines the functions of strings: editing, patterns and JSON.
package text

import "chevron/function"

// Families lists the functions of this package.
var Families = []function.Family{}
