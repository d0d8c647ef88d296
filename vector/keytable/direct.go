package keytable

import (
	"chevron/internal/simd"
	"chevron/vector"
)

// directIndex has, for each possible code, 1 + its number, or 0.
type directIndex []uint32

// insert sets the number of each code, giving new ones those from next on. It returns their rows, in newRows.
// It first only looks, which is all that most batches need once the table has filled.
func (slots directIndex) insert(codes []uint64, numbers, newRows []uint32, next uint32) []uint32 {
	numbers = numbers[:len(codes)]
	if len(slots) <= simd.MaxPermuted {
		slots.findInRegisters(codes, numbers, simd.Of(newRows).Bytes())
	} else {
		slots.find(codes, numbers)
	}
	n := 0
	for _, row := range simd.WhereEqual(newRows, simd.Of(numbers), unknown) {
		slot := &slots[codes[row]]
		isNew := vector.Bit(*slot == 0)
		newRows[n] = row
		n += isNew
		// if isNew { *slot = next + n }
		*slot |= (next + uint32(n)) & -uint32(isNew)
		numbers[row] = *slot - 1
	}
	return newRows[:n]
}

// find sets the number of each code, or unknown.
func (slots directIndex) find(codes []uint64, numbers []uint32) {
	simd.Convert(simd.Of(numbers), simd.Of(codes), 0)
	simd.PrefetchFromMemory(slots, numbers)
	simd.Gather(simd.Of(numbers), simd.Of(slots), numbers)
	simd.Convert(simd.Of(numbers), simd.Of(numbers), -1)
}

// findInRegisters is find for so few slots that codes and numbers are bytes. It needs a byte for each slot and row.
func (slots directIndex) findInRegisters(codes []uint64, numbers []uint32, room []byte) {
	table, bytes := simd.Of(room[:len(slots)]), room[len(slots):][:len(codes)]
	simd.Convert(table, simd.Of(slots), 0)
	simd.Convert(simd.Of(bytes), simd.Of(codes), 0)
	simd.LookUp(simd.Of(bytes), table, bytes)
	simd.Convert(simd.Of(numbers), simd.Of(bytes), -1)
}
