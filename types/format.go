package types

import "fmt"

// String returns v as a cast to VARCHAR does, and "NULL" for NULL.
func (v Value) String() string {
	if v.IsNull() {
		return "NULL"
	}
	return fmt.Sprint(v.data)
}
