package json

import (
	"github.com/tidwall/gjson"

	"chevron/fault"
	"chevron/function"
	"chevron/vector"
)

// work holds a walk over a document to the limits of its query. A walk reads each value once for every level above
// it, and what it notes of a member is up to a hundred times the member's text.
type work struct {
	site *function.Site
	out  *vector.Vector // the kernel's result, from which memory is claimed
}

// bytesPerMember is about what a member takes in a slice or a map, with the room for that to grow.
const bytesPerMember = 400

// members is the function [members] that ends with the query.
func (w work) members(v value, visit func(key, member value)) {
	members(v, func(key, member value) {
		w.site.Spend(len(member.Raw))
		visit(key, member)
	})
}

// claimMembers claims the memory in which to note each member of a long array or object.
// It returns their number, or zero for a short one.
func (w work) claimMembers(v value) int {
	const long = 16 << 10 // a shorter one needs too little to be worth a pass that counts
	if len(v.Raw) < long || v.Type != gjson.JSON {
		return 0
	}
	count := 0
	w.members(v, func(_, _ value) { count++ })
	w.claim(count)
	return count
}

func (w work) claim(members int) {
	if err := w.out.ClaimAll(int64(members) * bytesPerMember); err != nil {
		fault.Abort(err)
	}
}
